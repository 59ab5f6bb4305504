"""SQLite in WAL mode: one writer at a time, and readers that never wait."""

import fcntl
import io
import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, QueuePool, create_engine

from cdlcca_store.database.base import Database, Moment, outages_explained, unavailable
from cdlcca_store.database.sqlite_copy import copy_of, remove_abandoned_copies

_BUSY_SECONDS = 30
_LONGEST_GAP = 0.15  # a waiting writer polls at least every 0.1 s
_PRAGMAS = """
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = 67108864;
"""


class Sqlite(Database):
    placeholder = "?"
    reads_can_wait = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = threading.Lock()  # threads queue here, since SQLite's own waiting is by polling
        self._idle_readers: list[sqlite3.Connection] = []
        self.engine = create_engine(
            "sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1, hide_parameters=True
        )
        with self.hold("create"):
            if not path.exists() or not path.stat().st_size:
                self._create()
        remove_abandoned_copies(path)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with outages_explained(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    def freeze(self) -> AbstractContextManager[Moment]:
        return copy_of(self._path, self._connect())

    @contextmanager
    def write(self, *locks: str) -> Iterator[Connection]:
        with (
            self._writer,
            self.hold("writers", shared=True),  # shows `write_in_turn` that someone is waiting
            outages_explained(),
            self.engine.begin() as connection,
        ):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def write_in_turn(self, *locks: str) -> AbstractContextManager[Connection]:
        # SQLite keeps no queue: a writer polls, and would never find a gap between a long job's steps.
        deadline = time.monotonic() + _LONGEST_GAP
        while self._is_held("writers") and time.monotonic() < deadline:
            time.sleep(0.002)
        return self.write()

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """A write already has the whole database to itself."""

    @contextmanager
    def hold(
        self, name: str, *, shared: bool = False, on_wait: Callable[[], None] | None = None
    ) -> Iterator[None]:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        with self._lock_file(name) as file:
            if not _try_lock(file, mode):
                if on_wait:
                    on_wait()
                fcntl.flock(file, mode)
            yield

    def fetch(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        try:
            try:
                reader = self._idle_readers.pop()
            except IndexError:
                reader = self._connect()
            try:
                return reader.execute(sql, parameters).fetchall()
            finally:
                self._idle_readers.append(reader)
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise unavailable(error) from error

    def fetch_in(self, connection: Connection, sql: str, values: Sequence[str | int]) -> Sequence[Any]:
        return connection.exec_driver_sql(
            f"{sql} IN (SELECT value FROM json_each(?))", (json.dumps(values),)
        ).all()

    def scrub(self) -> None:
        remove_abandoned_copies(self._path)
        # Old pages stay in the WAL until it is cut. Waiting for a long reader would stall every writer.
        with self._writer, suppress(sqlite3.OperationalError), closing(self._connect(0.05)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        while self._idle_readers:
            self._idle_readers.pop().close()
        self.engine.dispose()

    def _is_held(self, name: str) -> bool:
        with self._lock_file(name) as file:
            return not _try_lock(file, fcntl.LOCK_EX)

    def _lock_file(self, name: str) -> io.FileIO:
        return io.FileIO(os.open(f"{self._path}.{name}.lock", os.O_CREAT | os.O_RDWR, 0o600))

    def _create(self) -> None:
        self._path.touch(mode=0o600)  # SQLite gives its side files the same mode
        try:
            with closing(self._connect()) as connection:
                connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;")
        except sqlite3.OperationalError as error:
            raise unavailable(error) from error

    def _connect(self, busy_seconds: float = _BUSY_SECONDS) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, busy_seconds, isolation_level=None, check_same_thread=False)
        connection.executescript(_PRAGMAS)
        return connection


def _try_lock(file: io.FileIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
