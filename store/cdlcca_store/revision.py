"""One row of counters, which workers poll to learn that what they hold in memory has changed."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, update

from cdlcca_store.database import Database, schema


class Revision(NamedTuple):
    """How many times the domains, the items and the models have changed."""

    domains: int
    items: int
    models: int


def current_revision(database: Database) -> Revision:
    """Returns the counters as the `database` has them now."""
    return Revision(*database.fetch("SELECT domains, items, models FROM revision")[0])


def announce(connection: Connection, *changed: Literal["domains", "items", "models"]) -> Revision:
    """Raises the counters of what has `changed`, within `connection`, and returns the new revision.

    It locks the row until the transaction ends, so call it as late as possible.
    """
    raised = update(schema.revision).values({name: schema.revision.c[name] + 1 for name in changed})
    return Revision._make(connection.execute(raised.returning(schema.revision)).one())
