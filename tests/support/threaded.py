"""One worker on a thread of the test's own process, which starts far sooner than `cdlcca serve`."""

import threading
from contextlib import contextmanager

import uvicorn

from cdlcca_service.app import create_app
from cdlcca_service.web.protocol import BoundedProtocol
from tests.support.servers import free_port, wait_for
from tests.support.service import Api


@contextmanager
def serving_here(settings, port=None):
    """Gives an `Api` that sends the admin key."""
    port = port or free_port()
    config = uvicorn.Config(create_app(settings), port=port, http=BoundedProtocol, ws="none", log_config=None)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started)
        with Api(port, settings.admin_key.get_secret_value()) as api:
            yield api
    finally:
        server.should_exit = True
        thread.join()
