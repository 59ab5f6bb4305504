"""The parent process: it binds the port, starts the workers, and replaces any that dies."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import structlog
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE, Config
from uvicorn.supervisors import Multiprocess

from cdlcca_service.logs import configure_logs
from cdlcca_store import InvalidError, Settings, StoreError, UnavailableError

_STARTUP_SECONDS = 120
_GRACE_SECONDS = 20
_log = structlog.get_logger()


def bind(host: str, port: int) -> socket.socket:
    """Returns a socket bound to `host` and `port`. It refuses connections until a worker listens on it."""
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind((host, port))
    except (OSError, TypeError) as error:  # the second for a host that is no name at all
        bound.close()
        raise InvalidError(
            f"Cannot listen on {host}:{port} ({error}): choose another --host or --port."
        ) from None
    return bound


def run_workers(settings: Settings, bound: socket.socket, count: int, on_ready: Callable[[], None]) -> None:
    """Serves until SIGINT or SIGTERM, and then lets the requests in flight finish.

    Args:
        settings: The deployment's settings, which every worker takes.
        bound: The socket from `bind`.
        count: How many worker processes to run.
        on_ready: Called once, when every worker answers.
    """
    catalogues = tempfile.TemporaryDirectory(prefix="cdlcca-catalogues-")
    config = Config(
        partial(_start_worker, settings, Path(catalogues.name)),
        factory=True,
        workers=count,
        lifespan="on",
        http="cdlcca_service.web.protocol:BoundedProtocol",
        ws="none",
        log_config=None,
        access_log=False,  # it would log queries, which hold user ids
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than load balancers keep a connection, so that they close it first
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=_STARTUP_SECONDS,
    )
    with catalogues, tempfile.TemporaryDirectory(prefix="cdlcca-metrics-") as counters:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters
        supervisor = _Supervisor(config, bound, on_ready)
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise UnavailableError("A worker could not start. The log above says why.")


class _Supervisor(Multiprocess):
    def __init__(self, config: Config, bound: socket.socket, on_ready: Callable[[], None]) -> None:
        super().__init__(config, [bound])
        self._on_ready: Callable[[], None] | None = on_ready
        if sys.stderr.isatty():  # there SIGHUP means that the terminal has closed, and not "reload"
            signal.signal(signal.SIGHUP, lambda *_: self.should_exit.set())

    def keep_subprocess_alive(self) -> None:
        for worker in self.processes:
            worker.child_conn.close()  # or a ping to a worker that has just died would wait out its time
        super().keep_subprocess_alive()
        if self._on_ready and all(worker.is_ready() for worker in self.processes):
            host, port, *_ = self.sockets[0].getsockname()
            _log.info(
                "serving", address=f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            )
            self._on_ready()
            self._on_ready = None

    def terminate_all(self) -> None:
        self.sockets[0].close()  # or new connections would queue, for workers that take no more
        super().terminate_all()


def _start_worker(settings: Settings, shared: Path) -> ASGIApp:
    configure_logs()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        from threadpoolctl import threadpool_limits

        from cdlcca_service.app import create_app  # only workers pay for these imports

        app = create_app(settings, shared)
    except UnavailableError as error:
        _log.error("worker waits to start", reason=str(error))
        sys.exit(1)  # the supervisor tries again
    except Exception as error:
        _log.error("worker cannot start", reason=str(error), exc_info=not isinstance(error, StoreError))
        sys.exit(STARTUP_FAILURE)
    threadpool_limits(1)  # the workers already fill the cores
    gc.freeze()  # or each full collection would walk every module and catalogue, while requests wait
    # A request lets go of the GIL several times, and each time waits this long behind a busy thread.
    sys.setswitchinterval(0.0005)
    _log.info("worker started", pid=os.getpid())
    return app


def _stop_with_parent() -> None:
    """A parent that is killed outright must leave no worker holding the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)
