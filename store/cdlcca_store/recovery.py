"""Finishes what a killed command left half done: the deletion of a domain, or a replacing import."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, select

from cdlcca_store.database import Database, schema
from cdlcca_store.domains import IMPORT_LOCK, clear_deleted_domains, read_domains

_domains, _steps = schema.domains, schema.staged_steps
_REPLACING = select(_domains.c.id).where(_domains.c.replacing_since.is_not(None))
_HALF_DONE = """
    SELECT 1 FROM domains WHERE name IS NULL OR replacing_since IS NOT NULL
    UNION ALL SELECT 1 FROM staged_steps LIMIT 1
"""


def is_half_done(database: Database) -> bool:
    """Returns whether a domain's deletion or a replacing import has begun and not yet ended."""
    return bool(database.fetch(_HALF_DONE))


@contextmanager
def import_lock(database: Database, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    """Holds the import lock alone, with nothing left half done. Calls `on_wait` if it must wait."""
    with database.hold(IMPORT_LOCK, on_wait=on_wait):
        if is_half_done(database):
            _recover(database)
        yield


@contextmanager
def whole_domains(database: Database, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    """Keeps imports out, with nothing left half done. Calls `on_wait` if it must wait for one."""
    while True:
        with database.hold(IMPORT_LOCK, shared=True, on_wait=on_wait):
            if not is_half_done(database):
                yield
                return
        with import_lock(database, on_wait):
            pass


@contextmanager
def whole_read(database: Database) -> Iterator[Connection]:
    """Opens a read of `database` that sees no domain half replaced.

    It waits for no other kind of import, and holds none up.
    """
    while True:
        with database.read() as connection:
            if not connection.scalar(_REPLACING):
                yield connection
                return
        with whole_domains(database):
            pass


def _recover(database: Database) -> None:
    from cdlcca_store.ratings import staging  # it needs Arrow, which is slow to import

    clear_deleted_domains(database)
    with database.read() as connection:
        committed = set(connection.scalars(_REPLACING))
        domains = [domain for domain in read_domains(connection).values() if domain.id in committed]
    for domain in domains:
        staging.finish(database, domain)
    for domain_id, step in database.fetch("SELECT domain_id, step FROM staged_steps"):
        with database.write_in_turn() as connection:
            connection.execute(delete(_steps).filter_by(domain_id=domain_id, step=step))
    database.scrub()
