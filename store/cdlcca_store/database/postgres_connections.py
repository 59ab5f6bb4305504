"""How connections to PostgreSQL are made, and kept clear of a pooler's and a server's own rules."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from cdlcca_store.errors import InvalidError

# A server that is gone shows within seconds. The URL can override each of these.
_DEFAULTS = {
    "application_name": "cdlcca",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
_SEVERAL_HOSTS = re.compile(
    r"(?P<start>[\w+]+://(?:[^@]*@)?)(?P<hosts>[^/?@]*,[^/?@]*)(?P<end>(?:/[^@?]*)?(?:\?.*)?)"
)
# Each limit, with the first major version that has it.
_TIMEOUTS = {
    "statement_timeout": 9,
    "lock_timeout": 10,
    "idle_in_transaction_session_timeout": 10,
    "transaction_timeout": 17,
}


def make_engine(url: str, **options: Any) -> Engine:
    """Returns a pool of connections to `url`. The `options` go to SQLAlchemy."""
    pool = {"pool_size": 5, "max_overflow": 5, "pool_timeout": 10}
    try:
        engine = create_engine(_address(url), hide_parameters=True, **pool, **options)
    except (exc.ArgumentError, ValueError, psycopg.ProgrammingError):
        raise InvalidError(
            "CDLCCA_DATABASE_URL is not valid: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
        ) from None
    event.listen(engine, "connect", _prepare_only_on_own_session, insert=True)
    return engine


def lift_timeouts(connection: Connection) -> None:
    """Frees the present transaction from the server's time limits, which would end a job or drop its lock."""
    (major, *_) = connection.dialect.server_version_info or (0,)
    names = [name for name, since in _TIMEOUTS.items() if int(major) >= since]
    connection.exec_driver_sql("; ".join(f"SET LOCAL {name} = 0" for name in names))


def _address(url: str) -> URL:
    """SQLAlchemy takes a list of hosts only in the query, so libpq's own form is moved there."""
    hosts = {}
    if several := _SEVERAL_HOSTS.fullmatch(url):
        url = several["start"] + several["end"]
        hosts = {
            name: str(value) for name, value in conninfo_to_dict(f"postgres://{several['hosts']}").items()
        }
    given = make_url(url)
    return given.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **hosts, **given.query})


def _prepare_only_on_own_session(connection: psycopg.Connection, _: object) -> None:
    """A prepared statement belongs to one session, and a pooler may lend another for the next transaction.

    A pooler shows itself by giving the client a process id of its own making.
    """
    found = connection.execute("SELECT pg_backend_pid()").fetchone()
    connection.rollback()
    if found != (connection.info.backend_pid,):
        connection.prepare_threshold = None
