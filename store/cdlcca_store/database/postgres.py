"""PostgreSQL: writers to different users run side by side, under advisory locks."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, cast

import psycopg
from sqlalchemy import Connection, exc

from cdlcca_store.database.base import NOT_PERMITTED, Database, Moment, outages_explained, unavailable
from cdlcca_store.database.postgres_connections import lift_timeouts, make_engine
from cdlcca_store.errors import UnavailableError

_LOCK_SPACE = 0x0CD1CCA  # keeps our advisory locks apart from other programs'
_READ_ONLY, _DISK_FULL = "25006", "53100"


class Postgres(Database):
    """The database at `url`. It keeps no state in a session, so a pooler may lend it one per transaction."""

    placeholder = "%s"
    reads_can_wait = True
    _recovery_seconds = 15.0  # on a full disk, small writes still find room in old pages

    def __init__(self, url: str) -> None:
        self._url = url
        self.engine = make_engine(url, pool_pre_ping=True, isolation_level="READ COMMITTED")
        # Single queries need no BEGIN and no ping, which would triple their round trips.
        self._autocommit = make_engine(url, isolation_level="AUTOCOMMIT")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Opens a REPEATABLE READ transaction that the server's time limits do not end."""
        with outages_explained(), self.engine.connect() as connection:
            lift_timeouts(connection.execution_options(isolation_level="REPEATABLE READ"))
            yield connection

    @contextmanager
    def freeze(self) -> Iterator[Moment]:
        """Exports a snapshot, which other connections can read until the context ends."""
        with self.read() as connection:
            try:
                yield _Exported(
                    self._url, connection.exec_driver_sql("SELECT pg_export_snapshot()").scalar_one()
                )
            finally:
                connection.invalidate()  # not a rollback, which fails if the server has restarted meanwhile

    def write(self, *locks: str) -> AbstractContextManager[Connection]:
        """Opens a write transaction that holds an advisory lock for each of `locks`."""
        return self._write(locks, self.writes_keep_timeouts)

    def write_in_turn(self, *locks: str) -> AbstractContextManager[Connection]:
        """Opens a write under `locks` for a long job, so the server's time limits are lifted."""
        return self._write(locks, keep_timeouts=False)

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        """Takes an advisory lock for each of `names`, in a fixed order, until `connection`'s transaction
        ends.
        """
        if keys := sorted({_key(name) for name in names}):
            sql = "SELECT pg_advisory_xact_lock(key) FROM unnest(%s::bigint[]) AS key"
            connection.exec_driver_sql(sql, (keys,))

    @contextmanager
    def hold(
        self, name: str, *, shared: bool = False, on_wait: Callable[[], None] | None = None
    ) -> Iterator[None]:
        """Implements `Database.hold` with an advisory lock, in a transaction of its own."""
        lock = f"advisory_xact_lock{'_shared' if shared else ''}({_key(name)})"
        with outages_explained(), self.engine.connect() as connection:
            lift_timeouts(connection)
            if not connection.exec_driver_sql(f"SELECT pg_try_{lock}").scalar():
                if on_wait:
                    on_wait()
                connection.exec_driver_sql(f"SELECT pg_{lock}")
            yield

    def fetch(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Returns the rows of `sql` with its `parameters`, and tries once more if the connection was dead."""
        with outages_explained():
            with suppress(psycopg.OperationalError, psycopg.errors.InsufficientPrivilege):
                return self._fetch(sql, parameters)
            self._autocommit.dispose()  # after a restart of the server, every pooled connection is dead
            try:
                return self._fetch(sql, parameters)
            except (psycopg.OperationalError, psycopg.errors.InsufficientPrivilege) as error:
                raise unavailable(error) from error

    def fetch_in(self, connection: Connection, sql: str, values: Sequence[str | int]) -> Sequence[Any]:
        """Returns the rows of `{sql} IN values`, with the values sent as one array."""
        return connection.exec_driver_sql(f"{sql} = ANY(%s)", (list(values),)).all()

    def scrub(self) -> None:
        """Does nothing, because autovacuum clears deleted rows in its own time."""

    def close(self) -> None:
        """Closes the connections of both pools."""
        self.engine.dispose()
        self._autocommit.dispose()

    @contextmanager
    def _write(self, locks: Iterable[str], keep_timeouts: bool) -> Iterator[Connection]:
        with outages_explained(), self._noting_refusals():
            try:
                with self.engine.begin() as connection:
                    if not keep_timeouts:
                        lift_timeouts(connection)
                    self.lock(connection, locks)
                    yield connection
            except exc.InternalError as error:
                if getattr(error.orig, "sqlstate", None) == _READ_ONLY:
                    self.close()  # after a failover, a new connection may find the new primary
                raise

    def _standing_refusal(self) -> str | None:
        ((standby, read_only),) = self.fetch(
            "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::boolean"
        )
        return "it is a standby" if standby else "it is read-only" if read_only else None

    def _is_refusal(self, error: BaseException) -> bool:
        return getattr(error, "sqlstate", None) in (_DISK_FULL, NOT_PERMITTED)

    def _fetch(self, sql: str, parameters: Sequence[object]) -> list[Any]:
        with closing(self._autocommit.raw_connection()) as pooled:
            driver = cast(psycopg.Connection, pooled.driver_connection)
            try:
                return driver.execute(sql.encode(), parameters, binary=True).fetchall()
            except psycopg.OperationalError:
                pooled.invalidate()
                raise


@dataclass(frozen=True)
class _Exported:
    """A snapshot that any connection can take up, while the transaction that exported it lasts."""

    url: str = field(repr=False)
    snapshot: str

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with closing(Postgres(self.url)) as database, database.read() as connection:
            try:
                connection.exec_driver_sql(f"SET TRANSACTION SNAPSHOT '{self.snapshot}'")
            except (exc.DataError, exc.ProgrammingError):
                raise UnavailableError(
                    "The database no longer has the snapshot that this training began with: train again."
                ) from None
            yield connection


def _key(name: str) -> int:
    return _LOCK_SPACE << 32 | zlib.crc32(name.encode())
