"""SQLite cannot lend a transaction to another process, so its frozen moment is a copy beside the database."""

import fcntl
import glob
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine

from cdlcca_store.database.base import outages_explained, unavailable
from cdlcca_store.errors import UnavailableError


@dataclass(frozen=True)
class SqliteCopy:
    path: Path

    @contextmanager
    def read(self) -> Iterator[Connection]:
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
    with tempfile.NamedTemporaryFile(dir=database.parent, prefix=f"{database.name}.frozen-") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        try:
            with closing(source), closing(sqlite3.connect(file.name)) as copy:
                copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
                source.backup(copy)
        except sqlite3.OperationalError as error:
            raise unavailable(error) from error
        yield SqliteCopy(Path(file.name))


def remove_abandoned_copies(database: Path) -> None:
    """A killed trainer leaves its copy, with the ratings of users who may since have been deleted."""
    for path in database.parent.glob(f"{glob.escape(database.name)}.frozen-????????"):
        with suppress(OSError), path.open("rb") as file:
            if path.stat().st_size:  # an empty one is about to be locked
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
