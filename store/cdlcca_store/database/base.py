"""What the rest of the store may ask of a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, exc

from cdlcca_store.errors import UnavailableError


class Moment(Protocol):
    """The database as it once stood. It can be pickled, and read in any process."""

    def read(self) -> AbstractContextManager[Connection]: ...


class Database(ABC):
    engine: Engine
    placeholder: str
    """How the driver marks a parameter in plain SQL."""
    reads_can_wait: bool
    """Whether a read may block, and so must stay off an event loop."""

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one moment of the database, however long it lasts."""

    @abstractmethod
    def freeze(self) -> AbstractContextManager[Moment]:
        """Keeps the present moment readable until the context ends."""

    @abstractmethod
    def write(self, *locks: str) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when it ends, and runs beside no other that names one of `locks`."""

    def write_in_turn(self, *locks: str) -> AbstractContextManager[Connection]:
        """One of the many short writes of a long job. Whoever is waiting to write goes first."""
        return self.write(*locks)

    @abstractmethod
    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """Takes more locks in a write. To avoid deadlock: users first, then items by domain id."""

    @abstractmethod
    def hold(
        self, name: str, *, shared: bool = False, on_wait: Callable[[], None] | None = None
    ) -> AbstractContextManager[None]:
        """A lock that spans transactions and processes, and is let go if its holder dies."""

    @abstractmethod
    def fetch(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """One query straight on the driver, for the paths where microseconds count."""

    @abstractmethod
    def fetch_in(self, connection: Connection, sql: str, values: Sequence[str | int]) -> Sequence[Any]:
        """The rows of `{sql} IN values`, for a list of any length. Plain SQL spares a write half its time."""

    @abstractmethod
    def scrub(self) -> None:
        """Clears deleted bytes out of the database's files, as far as can be done without waiting."""

    @abstractmethod
    def close(self) -> None: ...

    def insert(
        self, connection: Connection, into: str, rows: list[tuple[Any, ...]], on_conflict: str = ""
    ) -> None:
        """Many rows at the driver's speed, which is several times SQLAlchemy's."""
        if rows:
            marks = ", ".join([self.placeholder] * len(rows[0]))
            connection.exec_driver_sql(f"INSERT INTO {into} VALUES ({marks}) {on_conflict}", rows)

    def ping(self) -> None:
        """Raises `UnavailableError` unless the database answers."""
        self.fetch("SELECT 1 FROM revision")


def unavailable(cause: BaseException) -> UnavailableError:
    reason = str(cause).strip().partition("\n")[0].rstrip(".")
    return UnavailableError(f"The database is not available: {reason}.")


@contextmanager
def outages_explained() -> Iterator[None]:
    """Turns a lost connection, a full disk or a damaged file into `UnavailableError`."""
    try:
        yield
    except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
        raise
    except exc.DBAPIError as error:
        raise unavailable(error.orig or error) from error
    except exc.TimeoutError as error:
        raise UnavailableError("The database is not available: every connection is busy.") from error
