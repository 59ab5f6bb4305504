"""Long work is done as many short transactions, with room between them for the service's writes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from cdlcca_store.database.base import Database

_LONGEST_TURN = 0.25
_GAP = 0.11  # a writer that waits for SQLite tries again every 0.1 s


class PacedWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn_began = self._last_ended = time.monotonic()

    @contextmanager
    def write(self, *locks: str) -> Iterator[Connection]:
        """As `Database.write`, after a pause if others have been kept out for long enough."""
        idle = time.monotonic() - self._last_ended
        if idle >= _GAP or self._last_ended - self._turn_began >= _LONGEST_TURN:
            time.sleep(max(0, _GAP - idle))
            self._turn_began = time.monotonic()
        with self._database.write(*locks) as connection:
            yield connection
        self._last_ended = time.monotonic()
