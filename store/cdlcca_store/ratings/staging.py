"""A replacing import that no kill can leave half done.

Its steps are first put in the database, where they change nothing. One transaction then marks the domain
as being replaced, and from there on anyone can finish the work. Steps with no such mark are thrown away.
"""

import io
import json
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sqlalchemy import Connection, delete, select, update

from cdlcca_store.database import Database, schema
from cdlcca_store.domain import Domain
from cdlcca_store.ratings.admission import Admission
from cdlcca_store.ratings.clocks import Provenance
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.ratings.loading import Loader, LoadStep
from cdlcca_store.ratings.merge import Tally
from cdlcca_store.ratings.snapshot import UserRange
from cdlcca_store.threads import map_ahead

_steps, _domains = schema.staged_steps, schema.domains


def stage(
    database: Database,
    domain: Domain,
    steps: Sequence[Callable[[], LoadStep]],
    on_progress: Callable[[float], None],
) -> None:
    """Saves the steps of a replacing import in the database, where they change nothing yet.

    Args:
        database: The database.
        domain: The domain whose ratings they are to replace.
        steps: A function for each step, which makes it.
        on_progress: Called with the share that is done.
    """
    with map_ahead(lambda make: _packed(make()), steps, threads=1) as packed:
        for number, (users, entries) in enumerate(packed):
            with database.write_in_turn() as connection:
                row = (domain.id, number, users, entries)
                database.insert(connection, "staged_steps (domain_id, step, users, entries)", [row])
            on_progress((number + 1) / len(steps))


def commit(connection: Connection, domain: Domain, origin: Provenance) -> None:
    """Marks the staged steps of a `domain`, which come from `origin`, as bound to be stored."""
    marked = update(_domains).filter_by(id=domain.id)
    connection.execute(marked.values(replacing_since=origin.began, replacing_lead=origin.lead))


def finish(
    database: Database, domain: Domain, on_progress: Callable[[float], None] = lambda _: None
) -> Tally:
    """Stores the committed steps of a `domain` that are left, and returns their tally.

    It tells `on_progress` the share that is done. A step that is stored twice does no harm.
    """
    with database.read() as connection:
        marks = select(*_domains.c["replacing_since", "replacing_lead"]).filter_by(id=domain.id)
        began, lead = connection.execute(marks).one()
        left = connection.scalars(select(_steps.c.step).filter_by(domain_id=domain.id).order_by("step")).all()

    def tick_off(done: int) -> None:
        with database.write_in_turn() as connection:
            connection.execute(delete(_steps).filter_by(domain_id=domain.id, step=left[done]))
        on_progress((done + 1) / len(left))

    loader = Loader(Admission(database, domain, Provenance(began, lead=lead), replacing=True))
    tally = loader.run([partial(_unpacked, database, domain, number) for number in left], tick_off)
    with database.write_in_turn() as connection:
        connection.execute(update(_domains).filter_by(id=domain.id).values(replacing_since=None))
    return tally


def _packed(step: LoadStep) -> tuple[str, bytes]:
    arrays = {name: column for name, column in vars(step.arrivals).items() if column is not None}
    np.savez(file := io.BytesIO(), **arrays)
    return json.dumps([step.span, step.users]), file.getvalue()


def _unpacked(database: Database, domain: Domain, number: int) -> LoadStep:
    with database.read() as connection:
        query = select(*_steps.c["users", "entries"]).filter_by(domain_id=domain.id, step=number)
        users, entries = connection.execute(query).one()
    span, names = json.loads(users)
    return LoadStep(UserRange(*span), names, Entries(**np.load(io.BytesIO(entries))))
