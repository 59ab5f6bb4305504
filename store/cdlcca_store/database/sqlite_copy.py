"""SQLite cannot lend a transaction to another process, so its frozen moment is a copy beside the database."""

import glob
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import lock_descriptor
from sqlalchemy import Connection, NullPool, create_engine

from cdlcca_store.database.base import outages_explained, unavailable
from cdlcca_store.database.sqlite_locks import is_locked
from cdlcca_store.errors import UnavailableError


@dataclass(frozen=True)
class SqliteCopy:
    """A `Moment` of an SQLite database, held as a copy in the file at `path`."""

    path: Path

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Opens the copy for reading, or raises `UnavailableError` if it is not on this machine."""
        if not self.path.exists():
            raise UnavailableError(
                f"The database is a file in {self.path.parent}, which is not on this machine. "
                "Share that folder under the same path, or use PostgreSQL."
            )
        address = f"{self.path.as_uri()}?immutable=1"
        engine = create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(address, uri=True),
            poolclass=NullPool,
            hide_parameters=True,
        )
        with outages_explained(), engine.connect() as connection:
            yield connection


@contextmanager
def copy_of(database: Path, source: sqlite3.Connection) -> Iterator[SqliteCopy]:
    """Copies what the connection `source` sees to a file beside `database`, until the context ends."""
    with tempfile.NamedTemporaryFile(dir=database.parent, prefix=f"{database.name}.frozen-") as file:
        path = Path(file.name)
        # The lock has a file of its own, because on some systems it would collide with SQLite's locks.
        with _lock_of(path).open("w") as lock:
            try:
                lock_descriptor(lock.fileno())
                _copy(source, path)
                yield SqliteCopy(path)
            finally:
                _lock_of(path).unlink(missing_ok=True)


def remove_abandoned_copies(database: Path) -> None:
    """Removes the copies of `database` that killed trainers left, since they may hold deleted users."""
    for path in database.parent.glob(f"{glob.escape(database.name)}.frozen-????????"):
        with suppress(OSError, UnavailableError):
            if path.stat().st_size and not is_locked(_lock_of(path)):  # an empty one is about to be locked
                _lock_of(path).unlink()
                path.unlink()


def _copy(source: sqlite3.Connection, path: Path) -> None:
    try:
        with closing(source), closing(sqlite3.connect(path)) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
            source.backup(copy)
    except sqlite3.OperationalError as error:
        raise unavailable(error) from error


def _lock_of(copy: Path) -> Path:
    return Path(f"{copy}.lock")
