"""SQLite in WAL mode: one writer at a time, and readers that never wait."""

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, QueuePool, create_engine

from cdlcca_store.database.base import Database, Moment, outages_explained, unavailable
from cdlcca_store.database.sqlite_copy import copy_of, remove_abandoned_copies
from cdlcca_store.database.sqlite_locks import WriteLock, hold
from cdlcca_store.database.sqlite_log import LogScrubber

_BUSY_SECONDS = 30
_LEAST_ROOM = 2**18  # bytes; even a small write adds several pages to the log
_REFUSALS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR}
_STEP_CACHE_KIB = 65_536
_MAPPED_BYTES = 2**40  # SQLite lowers this to the most that it can map.
_PRAGMAS = """
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = 67108864;
"""


class Sqlite(Database):
    """The database in the file at `path`, which is made if it is missing."""

    placeholder = "?"
    reads_can_wait = False
    _rows_per_insert = 500  # Each statement opens the table and all its indexes anew.

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = WriteLock(path)
        self._log = LogScrubber(path, self._writer, self._connect)
        self._idle_readers: list[sqlite3.Connection] = []
        self.engine = create_engine(
            "sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1, hide_parameters=True
        )
        self._use_wal()
        remove_abandoned_copies(path)
        self._log.resume()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Opens a read transaction, and afterwards resumes any scrubbing of the log that is still owed."""
        with outages_explained(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection
        self._log.resume()

    def freeze(self) -> AbstractContextManager[Moment]:
        """Copies the database to a file that other processes can read until the context ends."""
        return copy_of(self._path, self._connect())

    @contextmanager
    def write(self, *locks: str) -> Iterator[Connection]:
        """Opens the database's only write transaction, so the `locks` are not needed."""
        with (
            self._writer.held(_BUSY_SECONDS),
            outages_explained(),
            self._noting_refusals(),
            self.engine.begin() as connection,
        ):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def write_in_turn(self, *locks: str) -> Iterator[Connection]:
        """Opens a write for a long job, after letting the writers that are waiting go first."""
        self._writer.give_way()
        with self.write() as connection:
            # A step touches pages all over the indexes, which the default 2 MB would write out many times.
            connection.exec_driver_sql(f"PRAGMA cache_size = -{_STEP_CACHE_KIB}")
            yield connection

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """Does nothing, because a write already has the whole database to itself."""

    def hold(
        self, name: str, *, shared: bool = False, on_wait: Callable[[], None] | None = None
    ) -> AbstractContextManager[None]:
        """Implements `Database.hold` with a lock file beside the database."""
        return hold(Path(f"{self._path}.{name}.lock"), shared, on_wait)

    def fetch(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Returns the rows of `sql` with its `parameters`, on a connection that is kept for such reads."""
        try:
            try:
                reader = self._idle_readers.pop()
            except IndexError:
                reader = self._connect()
                # A request reads a few rows at random, and would otherwise copy a whole page for each.
                reader.execute(f"PRAGMA mmap_size = {_MAPPED_BYTES}")
            try:
                return reader.execute(sql, parameters).fetchall()
            finally:
                self._idle_readers.append(reader)
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise unavailable(error) from error

    def fetch_in(self, connection: Connection, sql: str, values: Sequence[str | int]) -> Sequence[Any]:
        """Returns the rows of `{sql} IN values`, with the values sent as one JSON array."""
        return connection.exec_driver_sql(
            f"{sql} IN (SELECT value FROM json_each(?))", (json.dumps(values),)
        ).all()

    def scrub(self) -> None:
        """Removes abandoned copies of the database, and truncates its write-ahead log."""
        remove_abandoned_copies(self._path)
        self._log.scrub()

    def close(self) -> None:
        """Makes a last attempt at any scrubbing that is owed, and closes every connection."""
        self._log.close()
        while self._idle_readers:
            self._idle_readers.pop().close()
        self.engine.dispose()

    def _standing_refusal(self) -> str | None:
        if not os.access(self._path, os.W_OK):
            return "its file is missing or read-only"
        return "its disk is full" if shutil.disk_usage(self._path.parent).free < _LEAST_ROOM else None

    def _is_refusal(self, error: BaseException) -> bool:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in _REFUSALS

    def _use_wal(self) -> None:
        """The mode is kept in the file, but a copy of the file, as from `VACUUM INTO`, may have lost it."""
        if not self._path.exists():
            self._path.touch(mode=0o600)  # SQLite gives its side files the same mode
        try:
            if self.fetch("PRAGMA journal_mode") != [("wal",)]:
                with self._writer.held(_BUSY_SECONDS), closing(self._connect()) as connection:
                    connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;")
        except sqlite3.OperationalError as error:
            raise unavailable(error) from error

    def _connect(self, busy_seconds: float = _BUSY_SECONDS) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, busy_seconds, isolation_level=None, check_same_thread=False)
        connection.executescript(_PRAGMAS)
        return connection
