"""The domains in the database: making, changing, measuring and deleting them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Unpack

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from cdlcca_store import times
from cdlcca_store.codes import count_items, count_removed
from cdlcca_store.database import Database, schema
from cdlcca_store.domain import Domain, DomainChanges
from cdlcca_store.errors import ConflictError, NotFoundError, quoted
from cdlcca_store.ids import check_domain_name
from cdlcca_store.revision import announce
from cdlcca_store.scale import Scale

IMPORT_LOCK = "import"
"""Held by work that changes a domain over many transactions; training waits for it."""

_ROWS_PER_DELETE = 2000
_domains, _ratings = schema.domains, schema.ratings


@dataclass(frozen=True)
class DomainSize:
    """A domain, with its numbers of users, items and ratings."""

    domain: Domain
    users: int
    items: int
    ratings: int


class Domains:
    """Reads and changes the domains in a `database`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Domain]:
        """Returns every domain, by name and in order of name."""
        with self._database.read() as connection:
            return read_domains(connection)

    def get(self, name: str) -> Domain:
        """Returns the domain `name`, or raises `NotFoundError`."""
        return pick(self.all(), name)

    def sizes(self) -> list[DomainSize]:
        """Returns the size of every domain, in order of name."""
        with self._database.read() as connection:
            return [_size(connection, domain) for domain in read_domains(connection).values()]

    def has_ratings(self, domain: Domain) -> bool:
        """Returns whether the `domain` holds any rating or event."""
        with self._database.read() as connection:
            return has_ratings(connection, domain)

    def put(self, name: str, scale: Scale | None) -> Domain:
        """Makes the domain `name`, or widens its `scale`."""
        return self.change(name, scale=scale)

    def change(self, name: str, **changes: Unpack[DomainChanges]) -> Domain:
        """Makes the domain `name`, or applies the `changes` to it. With ratings, its scale can only widen."""
        with self._database.write("domains") as connection:
            return change_domain(connection, name, changes)

    def delete(self, name: str) -> None:
        """Deletes the domain `name` and the models that predict it at once, then clears its rows in steps."""
        with self._database.hold(IMPORT_LOCK):
            with self._database.write("domains", "models") as connection:
                domain = pick(read_domains(connection), name)
                announce(connection, "domains", "items", "models")  # first, as an update of items does
                connection.execute(update(_domains).where(_domains.c.id == domain.id).values(name=None))
                # As drafts, the models' files go with the next pruning, even if this process is killed.
                models = delete(schema.models).filter_by(target_id=domain.id).returning(schema.models.c.name)
                drafts = [(model,) for model in connection.scalars(models)]
                self._database.insert(connection, "model_drafts (name)", drafts)
            clear_deleted_domains(self._database)
        self._database.scrub()


def change_domain(
    connection: Connection, name: str, changes: DomainChanges, *, afresh: bool = False
) -> Domain:
    """Makes a domain or changes it.

    Args:
        connection: A write that holds the lock "domains".
        name: The domain's name.
        changes: The settings to change.
        afresh: Whether its ratings are about to be replaced, so that any scale will do.

    Returns:
        The domain as it now stands.
    """
    known = read_domains(connection).get(check_domain_name(name))
    domain = (known or Domain(0, name, None)).changed(**changes)
    if domain == known:
        return known
    row: dict[str, object] = {
        "low": domain.scale and domain.scale.low,
        "high": domain.scale and domain.scale.high,
        "events": [(event, domain.events.get(event)) for event in domain.event_names],
        "keep_days": domain.keep_days,
        "counts": domain.counts,
        "counts_given": domain.counts_given,
    }
    if known and known.scale != domain.scale and has_ratings(connection, known):
        if afresh:
            row["rescaled"] = times.now()
        else:
            check_widens(known, domain.scale)
    announce(connection, "domains")
    connection.execute(
        (update(_domains).filter_by(id=known.id) if known else insert(_domains)).values(name=name, **row)
    )
    return read_domains(connection)[name]


def clear_deleted_domains(database: Database) -> None:
    """Clears the rows of every deleted domain, in short steps. The caller holds the import lock."""
    for (domain_id,) in database.fetch("SELECT id FROM domains WHERE name IS NULL"):
        for key in (_ratings.c.user_id, schema.items.c.code):
            here = key.table.c.domain_id == domain_id
            some = select(key).where(here).limit(_ROWS_PER_DELETE).correlate(None)
            cleared = _ROWS_PER_DELETE
            while cleared == _ROWS_PER_DELETE:
                with database.write_in_turn() as connection:
                    cleared = connection.execute(delete(key.table).where(here, key.in_(some))).rowcount
        with database.write_in_turn() as connection:
            connection.execute(delete(_domains).where(_domains.c.id == domain_id))


def read_domains(connection: Connection) -> dict[str, Domain]:
    """Returns every domain that `connection` sees, by name and in order of name."""
    rows = connection.exec_driver_sql(
        "SELECT id, name, low, high, CAST(events AS TEXT), keep_days, counts, rescaled, counts_given "
        "FROM domains WHERE name IS NOT NULL ORDER BY name"
    )
    domains = {}
    for number, name, low, high, events, keep_days, counts, rescaled, counts_given in rows:
        scale, weights = None if low is None else Scale(low, high), dict(json.loads(events or "[]"))
        taken = {event: weight for event, weight in weights.items() if weight is not None}
        domains[name] = Domain(
            number, name, scale, taken, tuple(weights), keep_days, bool(counts), rescaled, bool(counts_given)
        )
    return domains


def pick(domains: dict[str, Domain], name: str) -> Domain:
    """Returns the domain `name` from `domains`, or raises a `NotFoundError` that lists them."""
    if name not in domains:
        raise unknown_domain(name, domains)
    return domains[name]


def unknown_domain(name: str, known: Iterable[str]) -> NotFoundError:
    """Returns the error for a domain `name` that is not among the `known` names."""
    names = ", ".join(known)
    hint = f"The domains are {names}." if names else "There are none yet: import some ratings first."
    return NotFoundError(f"There is no domain {quoted(name)}. {hint}")


def check_widens(domain: Domain, scale: Scale | None) -> None:
    """Raises `ConflictError` unless the new `scale` covers the one that the `domain` has."""
    if domain.scale and not (scale and scale.covers(domain.scale)):
        raise ConflictError(
            f"The domain {domain.name} has ratings on the scale {domain.scale}, which can be widened but not "
            f"changed to {scale or 'none'}. To start it afresh, import with --replace."
        )


def has_ratings(connection: Connection, domain: Domain) -> bool:
    """Returns whether `connection` sees any rating or event in the `domain`."""
    return connection.execute(
        select(exists().where(_ratings.c.domain_id == domain.id, _ratings.c.size > 0))
    ).scalar_one()


def _size(connection: Connection, domain: Domain) -> DomainSize:
    totals = select(func.count(), func.sum(_ratings.c.size))
    users, ratings = connection.execute(
        totals.where(_ratings.c.domain_id == domain.id, _ratings.c.size > 0)
    ).one()
    items = count_items(connection, domain.id) - count_removed(connection, domain.id)
    return DomainSize(domain, users, items, ratings or 0)
