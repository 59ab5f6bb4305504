"""`cdlcca serve` and `cdlcca worker`."""

import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from cdlcca_store import Settings


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 serves other machines too.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="PORT")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Processes that answer.")] = 1,
    trainer: Annotated[bool, typer.Option(help="Also run retrainings and refreshes.")] = True,
) -> None:
    """Serve the HTTP API."""
    from cdlcca_store import Settings

    run_service(Settings.from_environment(), host=host, port=port, workers=workers, trainer=trainer)


def worker(
    heartbeat: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Touch this file while all is well, for a health check."),
    ] = None,
) -> None:
    """Run retrainings and refreshes, and serve nothing."""
    from cdlcca_service.logs import configure_logs
    from cdlcca_store import Store
    from cdlcca_trainer.jobs.worker import Worker

    configure_logs()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Store() as store, Worker(store, heartbeat).running():
        signal.pause()


def run_service(
    settings: "Settings",
    *,
    port: int,
    host: str = "127.0.0.1",
    workers: int = 1,
    trainer: bool = True,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Serves the HTTP API until SIGINT or SIGTERM.

    Args:
        settings: The deployment's settings.
        port: The port to listen on.
        host: The address to listen on.
        workers: How many processes answer requests.
        trainer: Whether to run retrainings and refreshes too.
        on_ready: Called once, when every worker answers.
    """
    from cdlcca_service import server
    from cdlcca_service.logs import configure_logs
    from cdlcca_store import Store
    from cdlcca_store.keys import keys_for_serving

    configure_logs()
    # Opening the store here turns a wrong setting into one message, before any worker starts.
    with Store(settings) as store, server.bind(host, port) as bound, ExitStack() as beside:
        if trainer:
            from cdlcca_trainer.jobs.worker import Worker

            beside.enter_context(Worker(store).running())
        server.run_workers(keys_for_serving(store.database, settings), bound, workers, on_ready)
