"""What the rest of the store may ask of a database."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, Executable, Row, exc

from cdlcca_store.errors import UnavailableError

_REFUSAL_SECONDS = 60
NOT_PERMITTED = "42501"
"""PostgreSQL's code for a role that lacks a privilege."""


class Moment(Protocol):
    """The database as it once stood. It can be pickled, and read in any process."""

    def read(self) -> AbstractContextManager[Connection]:
        """Opens a read transaction that sees the database as it stood at that moment."""


class Database(ABC):
    """The transactions, locks and queries that SQLite and PostgreSQL both provide."""

    engine: Engine
    placeholder: str
    """How the driver marks a parameter in plain SQL."""
    reads_can_wait: bool
    """Whether a read may block, and so must stay off an event loop."""
    writes_keep_timeouts = False
    """Whether the server's own time limits apply to `write`. That suits requests, and no long job."""
    _rows_per_insert = 1
    _refusal = (0.0, "")  # until when the latest refused write shows, and its reason
    _recovery_seconds = 0.0  # how long it still shows once another write has succeeded

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """Opens a transaction that sees one moment of the database, however long it lasts."""

    @abstractmethod
    def freeze(self) -> AbstractContextManager[Moment]:
        """Keeps the present moment readable until the context ends."""

    @abstractmethod
    def write(self, *locks: str) -> AbstractContextManager[Connection]:
        """Opens a transaction that is on disk when it ends.

        It runs beside no other that names one of `locks`.
        """

    def write_in_turn(self, *locks: str) -> AbstractContextManager[Connection]:
        """Opens one of a long job's many short writes, under `locks`. Writers that are waiting go first."""
        return self.write(*locks)

    @abstractmethod
    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """Takes the locks in `names` within the write transaction `connection`.

        To avoid a deadlock, take users' locks first, and then items' locks in order of domain id.
        """

    @abstractmethod
    def hold(
        self, name: str, *, shared: bool = False, on_wait: Callable[[], None] | None = None
    ) -> AbstractContextManager[None]:
        """Holds a lock that spans transactions and processes, and is released if its holder dies.

        Args:
            name: The lock's name.
            shared: Whether others may hold it in shared mode at the same time.
            on_wait: Called first if the lock is not free. It may raise in order not to wait.

        Returns:
            A context manager that holds the lock.
        """

    @abstractmethod
    def fetch(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Returns the rows of `sql` with its `parameters`. It bypasses SQLAlchemy to save microseconds."""

    @abstractmethod
    def fetch_in(self, connection: Connection, sql: str, values: Sequence[str | int]) -> Sequence[Any]:
        """Returns the rows of `{sql} IN values`, for a list of any length.

        Plain SQL spares a write half its time.
        """

    @abstractmethod
    def scrub(self) -> None:
        """Clears deleted bytes out of the database's files, now or as soon as older reads have ended."""

    @abstractmethod
    def close(self) -> None:
        """Closes every connection."""

    def insert(
        self, connection: Connection, into: str, rows: Iterable[tuple[Any, ...]], on_conflict: str = ""
    ) -> None:
        """Inserts many rows through the driver, which is several times as fast as SQLAlchemy.

        Args:
            connection: A write transaction.
            into: The table and its columns in SQL, such as `items (code, name)`.
            rows: A tuple of values for each row.
            on_conflict: An `ON CONFLICT` clause, if one is needed.
        """
        values, width = tuple(chain.from_iterable(rows)), into.count(",") + 1
        row = f"({', '.join([self.placeholder] * width)})"
        cut = len(values) - len(values) % (width * self._rows_per_insert)
        # Statements of only two lengths stay in the driver's cache.
        for first, stop, count in ((0, cut, self._rows_per_insert), (cut, len(values), 1)):
            if first < stop:
                sql = f"INSERT INTO {into} VALUES {', '.join([row] * count)} {on_conflict}"
                size = width * count
                connection.exec_driver_sql(sql, [values[at : at + size] for at in range(first, stop, size)])

    def ping(self) -> str | None:
        """Checks that the database answers, and raises `UnavailableError` if it does not.

        Returns:
            Why the database takes no writes, or None if nothing is known to stop them.
        """
        self.fetch("SELECT 1 FROM revision")
        until, latest = self._refusal
        reason = self._standing_refusal() or (latest if time.monotonic() < until else None)
        return reason and f"The database takes no writes: {reason}."

    @abstractmethod
    def _standing_refusal(self) -> str | None:
        """Why a write would fail, as far as can be told without trying one."""

    @abstractmethod
    def _is_refusal(self, error: BaseException) -> bool:
        """Whether the driver's error means that writes fail while reads may still work."""

    @contextmanager
    def _noting_refusals(self) -> Iterator[None]:
        """Some causes, such as a quota or a remote server's full disk, show only when a write fails."""
        try:
            yield
        except exc.DBAPIError as error:
            if error.orig and self._is_refusal(error.orig):
                self._refusal = time.monotonic() + _REFUSAL_SECONDS, first_line(error.orig)
            raise
        until, reason = self._refusal
        self._refusal = min(until, time.monotonic() + self._recovery_seconds), reason


class BusyError(Exception):
    """Another holds the lock, and the caller would not wait."""


def give_way() -> None:
    """Raises `BusyError`. Pass it as the `on_wait` of a lock, in order not to wait."""
    raise BusyError


def first_line(cause: BaseException) -> str:
    """Returns the first line of the driver's error `cause`. Later lines may quote a query."""
    return str(cause).strip().partition("\n")[0].rstrip(".")


def read_in_parts(connection: Connection, query: Executable, size: int) -> Generator[Sequence[Row[Any]]]:
    """Yields the rows of a `query`, `size` at a time, and closes its cursor however the reading ends."""
    with connection.execute(query.execution_options(yield_per=size)) as result:
        yield from result.partitions(size)


def unavailable(cause: BaseException) -> UnavailableError:
    """Returns the error to show for a driver's error."""
    return UnavailableError(f"The database is not available: {first_line(cause)}.")


@contextmanager
def outages_explained() -> Iterator[None]:
    """Turns a lost connection, a full disk, a damaged file or a lost privilege into `UnavailableError`."""
    try:
        yield
    except (exc.IntegrityError, exc.ProgrammingError, exc.DataError) as error:
        if getattr(error.orig, "sqlstate", None) != NOT_PERMITTED:
            raise
        raise unavailable(error.orig or error) from error
    except exc.DBAPIError as error:
        raise unavailable(error.orig or error) from error
    except exc.TimeoutError as error:
        raise UnavailableError("The database is not available: every connection is busy.") from error
