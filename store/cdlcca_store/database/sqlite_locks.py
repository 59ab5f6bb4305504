"""Locks in files beside an SQLite database. They span processes, and are let go if their holder dies."""

import io
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import ReadWriteLock, Timeout, lock_descriptor

from cdlcca_store.database.base import unavailable
from cdlcca_store.errors import UnavailableError

_POLL_SECONDS = 0.001
_LONGEST_GAP = 0.15  # how long a long job leaves the database to others between its steps


class WriteLock:
    """Admits one write or checkpoint at a time.

    SQLite's own lock is not enough. It is let go before the checkpoint that follows a commit, and before
    version 3.51.3 a checkpoint beside another connection's write can lose that write.
    """

    def __init__(self, database: Path) -> None:
        self._threads = threading.Lock()  # threads queue here, since waiting for a file is by polling
        self._queue, self._turn = (Path(f"{database}.{name}.lock") for name in ("queue", "writers"))

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        """Holds the lock, or raises `UnavailableError` if another process keeps it for `seconds`."""
        with self._threads, ExitStack() as stack:
            deadline = time.monotonic() + seconds
            # Whoever holds the queue goes next, so a process that writes without a pause starves no other.
            with _locked(self._queue, deadline):
                stack.enter_context(_locked(self._turn, deadline))
            yield

    def give_way(self) -> None:
        """Waits, though not for long, until nobody else is writing or waiting to write."""
        deadline = time.monotonic() + _LONGEST_GAP
        while (is_locked(self._queue) or is_locked(self._turn)) and time.monotonic() < deadline:
            time.sleep(2 * _POLL_SECONDS)


@contextmanager
def hold(path: Path, shared: bool, on_wait: Callable[[], None] | None) -> Iterator[None]:
    """Holds the lock at `path`, alone unless `shared`. Calls `on_wait` first if it must wait."""
    path.touch(mode=0o600)
    with closing(ReadWriteLock(path, is_singleton=False)) as lock:
        acquire = lock.acquire_read if shared else lock.acquire_write
        try:
            acquire(blocking=False)
        except Timeout:
            if on_wait:
                on_wait()
            acquire()
        yield


def is_locked(path: Path) -> bool:
    """Returns whether a descriptor of the file at `path` is locked, in this process or another."""
    with _opened(path) as file:
        return not lock_descriptor(file.fileno(), blocking=False)


@contextmanager
def _locked(path: Path, deadline: float) -> Iterator[None]:
    with _opened(path) as file:
        while not lock_descriptor(file.fileno(), blocking=False):
            if time.monotonic() > deadline:
                raise UnavailableError("The database is not available: another process is still writing.")
            time.sleep(_POLL_SECONDS)
        yield


def _opened(path: Path) -> io.FileIO:
    try:
        return io.FileIO(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except OSError as error:  # as on a disk that has turned read-only
        raise unavailable(error) from error
