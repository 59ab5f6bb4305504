"""Does the store's upkeep in the background, so that it needs no training."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from cdlcca_store import Store, UnavailableError

_PERIOD_SECONDS = 30
_PARTING_SECONDS = 2
_log = structlog.get_logger()


@contextmanager
def keeping_up(store: Store) -> Iterator[None]:
    """Runs the `store`'s upkeep on a thread, at once and then now and again, until the context ends."""
    stopping = threading.Event()

    def run() -> None:
        while not stopping.is_set():
            try:
                store.upkeep.run_if_due()
            except Exception as error:  # the next round tries again
                _log.error(
                    "upkeep failed", reason=str(error), exc_info=not isinstance(error, UnavailableError)
                )
            stopping.wait(_PERIOD_SECONDS)

    thread = threading.Thread(target=run, name="cdlcca-upkeep", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_PARTING_SECONDS)  # upkeep that is cut short is taken up again by the next process
