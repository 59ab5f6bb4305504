"""Ctrl-C reaches every process of a terminal. Ours leave it to their parent, which ends them."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker


@contextmanager
def children_ignore_interrupts() -> Iterator[None]:
    """Processes started within inherit this thread's mask, so it holds from their first instant."""
    resource_tracker.ensure_running()  # first, since starting the tracker clears the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
