"""Clears deleted bytes out of SQLite's write-ahead log, which cannot be cut while an older read goes on."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from cdlcca_store.database.sqlite_locks import WriteLock
from cdlcca_store.errors import UnavailableError

_READER_SECONDS = 0.05  # writers wait meanwhile, so only short reads are waited for
_WRITER_SECONDS = 1.0
_RETRY_SECONDS = 0.25


class LogScrubber:
    """Cuts the log at once if it can, and otherwise as soon as the readers have ended.

    A file beside the database says that a cut is owed, so that any process can finish what another began.
    """

    def __init__(
        self, database: Path, lock: WriteLock, connect: Callable[[float], sqlite3.Connection]
    ) -> None:
        self._owed, self._lock, self._connect = Path(f"{database}.scrub"), lock, connect
        self._closing, self._starting = threading.Event(), threading.Lock()
        self._retrying: threading.Thread | None = None

    def scrub(self) -> None:
        """Cuts the log now, or else goes on trying in the background."""
        with suppress(OSError):  # on a full disk the cut is still worth trying
            self._owed.touch(mode=0o600)
        self._attempt("TRUNCATE")
        self.resume()

    def resume(self) -> None:
        """Takes up a cut that is owed, in the background."""
        if self._owed.exists():
            with self._starting:
                if not (self._retrying or self._closing.is_set()):
                    self._retrying = threading.Thread(target=self._retry, name="cdlcca-scrub", daemon=True)
                    self._retrying.start()

    def close(self) -> None:
        """Stops the background retries and tries once more, since this process may have been the reader."""
        with self._starting:
            self._closing.set()
            retrying = self._retrying
        if retrying:
            retrying.join()
        if self._owed.exists():
            self._attempt("TRUNCATE")

    def _retry(self) -> None:
        while not self._closing.wait(_RETRY_SECONDS):
            with self._starting:
                if not self._owed.exists():
                    self._retrying = None
                    return
            # A passive checkpoint waits for nobody, so a long read costs the writers next to nothing.
            self._attempt("PASSIVE", "TRUNCATE")

    def _attempt(self, *modes: str) -> None:
        with (
            suppress(sqlite3.DatabaseError, UnavailableError),
            self._lock.held(_WRITER_SECONDS),
            closing(self._connect(_READER_SECONDS)) as connection,
        ):
            for mode in modes:
                busy, frames, copied = connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
                if busy or copied < frames:
                    return
            self._owed.unlink(missing_ok=True)
