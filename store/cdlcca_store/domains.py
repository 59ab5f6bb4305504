"""Domains: the catalogues, each with its scale."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, exists, func, insert, select, update

from cdlcca_store.codes import count_items
from cdlcca_store.database import Database, schema
from cdlcca_store.errors import ConflictError, NotFoundError, quoted
from cdlcca_store.revision import announce
from cdlcca_store.words import Scale, check_domain_name

IMPORT_LOCK = "import"
"""Held by work that changes a domain over many transactions; training waits for it."""

_ROWS_PER_DELETE = 2000
_domains, _ratings = schema.domains, schema.ratings


@dataclass(frozen=True)
class Domain:
    """A catalogue of items, and what its feedback means.

    Attributes:
        id: Never reused, so a domain that is deleted and made again is another domain.
        name: What users call it.
        scale: The range of its ratings, or None for implicit feedback.
        events: The weight of each event that it takes, by name.
        event_names: Every event that it has ever taken. An event's code is its place here, from 1.
        keep_days: How long its events are kept, or None to keep them for ever.
        counts: Whether its ratings are counts, such as plays, which hold no dislikes.
        rescaled: When a replacing import last changed its scale, in microseconds; 0 for never.
    """

    id: int
    name: str
    scale: Scale | None
    events: Mapping[str, float] = field(default_factory=dict, hash=False)
    event_names: tuple[str, ...] = ()
    keep_days: float | None = None
    counts: bool = False
    rescaled: int = 0

    @property
    def event_weights(self) -> NDArray[np.float32]:
        """The weights by event code: NaN for code 0, which is no event, and 0 for an event that is gone."""
        return np.array([np.nan, *(self.events.get(name, 0) for name in self.event_names)], np.float32)


@dataclass(frozen=True)
class DomainSize:
    domain: Domain
    users: int
    items: int
    ratings: int


class Domains:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Domain]:
        """Every domain, by name and in order of name."""
        with self._database.read() as connection:
            return read_domains(connection)

    def get(self, name: str) -> Domain:
        return pick(self.all(), name)

    def sizes(self) -> list[DomainSize]:
        with self._database.read() as connection:
            return [_size(connection, domain) for domain in read_domains(connection).values()]

    def has_ratings(self, domain: Domain) -> bool:
        with self._database.read() as connection:
            return _has_ratings(connection, domain)

    def put(self, name: str, scale: Scale | None, *, force: bool = False) -> Domain:
        """Makes a domain or widens its scale. Only `force` narrows the scale of one that has ratings."""
        check_domain_name(name)
        ends = {"low": scale and scale.low, "high": scale and scale.high}
        with self._database.write("domains") as connection:
            known = read_domains(connection).get(name)
            if known is None:
                connection.execute(insert(_domains).values(name=name, **ends))
            elif known.scale == scale:
                return known
            else:
                if not force and _has_ratings(connection, known):
                    check_widens(known, scale)
                connection.execute(update(_domains).where(_domains.c.id == known.id).values(ends))
            announce(connection, "domains")
            return read_domains(connection)[name]

    def delete(self, name: str) -> None:
        """The domain is gone at once, with the models that predict it. Its rows are then cleared in steps."""
        with self._database.hold(IMPORT_LOCK):
            with self._database.write("domains", "models") as connection:
                domain = pick(read_domains(connection), name)
                announce(connection, "domains", "items", "models")  # first, as an update of items does
                connection.execute(update(_domains).where(_domains.c.id == domain.id).values(name=None))
                connection.execute(delete(schema.models).where(schema.models.c.target_id == domain.id))
            # An interrupted deletion is finished here too.
            for (domain_id,) in self._database.fetch("SELECT id FROM domains WHERE name IS NULL"):
                self._clear(domain_id)
        self._database.scrub()

    def _clear(self, domain_id: int) -> None:
        for key in (_ratings.c.user_id, schema.items.c.code):
            here = key.table.c.domain_id == domain_id
            some = select(key).where(here).limit(_ROWS_PER_DELETE).correlate(None)
            cleared = _ROWS_PER_DELETE
            while cleared == _ROWS_PER_DELETE:
                with self._database.write_in_turn() as connection:
                    cleared = connection.execute(delete(key.table).where(here, key.in_(some))).rowcount
        with self._database.write_in_turn() as connection:
            connection.execute(delete(_domains).where(_domains.c.id == domain_id))


def read_domains(connection: Connection) -> dict[str, Domain]:
    rows = connection.exec_driver_sql(
        "SELECT id, name, low, high FROM domains WHERE name IS NOT NULL ORDER BY name"
    )
    return {
        name: Domain(number, name, None if low is None else Scale(low, high))
        for number, name, low, high in rows
    }


def pick(domains: dict[str, Domain], name: str) -> Domain:
    if name not in domains:
        raise unknown_domain(name, domains)
    return domains[name]


def unknown_domain(name: str, known: Iterable[str]) -> NotFoundError:
    names = ", ".join(known)
    hint = f"The domains are {names}." if names else "There are none yet: import some ratings first."
    return NotFoundError(f"There is no domain {quoted(name)}. {hint}")


def check_widens(domain: Domain, scale: Scale | None) -> None:
    if domain.scale and not (scale and scale.covers(domain.scale)):
        raise ConflictError(
            f"The domain {domain.name} has ratings on the scale {domain.scale}, which can be widened but not "
            f"changed to {scale or 'none'}. To start it afresh, import with --replace."
        )


def _has_ratings(connection: Connection, domain: Domain) -> bool:
    return connection.execute(
        select(exists().where(_ratings.c.domain_id == domain.id, _ratings.c.size > 0))
    ).scalar_one()


def _size(connection: Connection, domain: Domain) -> DomainSize:
    totals = select(func.count(), func.sum(_ratings.c.size))
    users, ratings = connection.execute(
        totals.where(_ratings.c.domain_id == domain.id, _ratings.c.size > 0)
    ).one()
    return DomainSize(domain, users, count_items(connection, domain.id), ratings or 0)
