"""PostgreSQL: writers to different users run side by side, under advisory locks."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, cast

import psycopg
from sqlalchemy import Connection, create_engine, exc, make_url

from cdlcca_store.database.base import Database, Moment, outages_explained, unavailable
from cdlcca_store.errors import InvalidError, UnavailableError

_LOCK_SPACE = 0x0CD1CCA  # keeps our advisory locks apart from other programs'
# A server that is gone shows within seconds. The URL can override each of these.
_CONNECTION_DEFAULTS = {
    "application_name": "cdlcca",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}


class Postgres(Database):
    placeholder = "%s"
    reads_can_wait = True

    def __init__(self, url: str) -> None:
        try:
            given = make_url(url)
        except (exc.ArgumentError, ValueError):
            raise InvalidError(
                "CDLCCA_DATABASE_URL is not valid: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
            ) from None
        self._url = url
        address = given.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **given.query})
        pool = {"pool_size": 5, "max_overflow": 5, "pool_timeout": 10, "hide_parameters": True}
        self.engine = create_engine(address, pool_pre_ping=True, isolation_level="READ COMMITTED", **pool)
        # Single queries need no BEGIN and no ping, which would triple their round trips.
        self._autocommit = create_engine(address, isolation_level="AUTOCOMMIT", **pool)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with outages_explained(), self.engine.connect() as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def freeze(self) -> Iterator[Moment]:
        with self.read() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            try:
                yield _Exported(
                    self._url, connection.exec_driver_sql("SELECT pg_export_snapshot()").scalar_one()
                )
            finally:
                connection.invalidate()  # not a rollback, which fails if the server has restarted meanwhile

    @contextmanager
    def write(self, *locks: str) -> Iterator[Connection]:
        with outages_explained(), self.engine.begin() as connection:
            self.lock(connection, locks)
            yield connection

    def lock(self, connection: Connection, names: Iterable[str]) -> None:
        if keys := sorted({_key(name) for name in names}):
            sql = "SELECT pg_advisory_xact_lock(key) FROM unnest(%s::bigint[]) AS key"
            connection.exec_driver_sql(sql, (keys,))

    @contextmanager
    def hold(
        self, name: str, *, shared: bool = False, on_wait: Callable[[], None] | None = None
    ) -> Iterator[None]:
        lock = f"advisory_xact_lock{'_shared' if shared else ''}({_key(name)})"
        with outages_explained(), self.engine.connect() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            if not connection.exec_driver_sql(f"SELECT pg_try_{lock}").scalar():
                if on_wait:
                    on_wait()
                connection.exec_driver_sql(f"SELECT pg_{lock}")
            yield

    def fetch(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with outages_explained():
            with suppress(psycopg.OperationalError):
                return self._fetch(sql, parameters)
            self._autocommit.dispose()  # after a restart of the server, every pooled connection is dead
            try:
                return self._fetch(sql, parameters)
            except psycopg.OperationalError as error:
                raise unavailable(error) from error

    def fetch_in(self, connection: Connection, sql: str, values: Sequence[str | int]) -> Sequence[Any]:
        return connection.exec_driver_sql(f"{sql} = ANY(%s)", (list(values),)).all()

    def scrub(self) -> None:
        """Autovacuum does this in its own time."""

    def close(self) -> None:
        self.engine.dispose()
        self._autocommit.dispose()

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
