"""Stores the checked tables of one import, each in its domain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cdlcca_store import times
from cdlcca_store.counts import look_like_counts
from cdlcca_store.database import Database
from cdlcca_store.domain import Domain, DomainChanges
from cdlcca_store.domains import change_domain, read_domains
from cdlcca_store.progress import Progress
from cdlcca_store.ratings import clocks, staging
from cdlcca_store.ratings.admission import Admission
from cdlcca_store.ratings.loading import Loader
from cdlcca_store.ratings.merge import Tally
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.recovery import import_lock
from cdlcca_store.upkeep import Upkeep

_NO_ID = 0  # of a domain that a dry run only pretends to make


@dataclass(frozen=True)
class Load:
    """Rows for one domain.

    Attributes:
        name: The domain's name.
        table: The rows.
        changes: What the domain needs to take them.
        event_names: The names of the table's events, whose codes there count from 1.
    """

    name: str
    table: RatingTable
    changes: DomainChanges
    event_names: tuple[str, ...] = ()

    def table_for(self, domain: Domain) -> RatingTable:
        """Returns the table, with the codes that the `domain` has for its events."""
        entries = self.table.entries
        if entries.events is None:
            return self.table
        code_of = {name: code for code, name in enumerate(domain.event_names, 1)}
        codes = np.array([0, *(code_of.get(name, 0) for name in self.event_names)], np.uint8)
        return replace(self.table, entries=replace(entries, events=codes[entries.events]))


def origin_of(sources: Sequence[Path | Any], tables: Sequence[RatingTable], began: int) -> clocks.Provenance:
    """Returns the origin of the `tables` that an import, which `began` then, has read from
    these `sources`.
    """
    now = times.now()
    written = max(each.stat().st_mtime_ns // 1000 if isinstance(each, Path) else now for each in sources)
    latest = max((int(table.entries.times.max(initial=times.UNDATED)) for table in tables), default=0)
    return clocks.Provenance(began, lead=clocks.file_lead(latest, written, now))


def store_loads(
    database: Database,
    loads: Sequence[Load],
    origin: clocks.Provenance,
    on_progress: Progress,
    *,
    replacing: bool,
    dry_run: bool,
) -> list[tuple[Domain, Tally]]:
    """Makes or changes some domains, and merges a table into each.

    Args:
        database: The database.
        loads: What goes where.
        origin: Where the rows come from.
        on_progress: Told how far each stage is.
        replacing: Whether the tables take the place of what is stored, in all of the domains or in none.
        dry_run: Whether only to count.

    Returns:
        For each load, its domain as it now stands, and what became of its rows.
    """
    if dry_run:
        return [
            _foresee(database, load, origin, partial(on_progress, "Comparing"), replacing) for load in loads
        ]
    with import_lock(database, partial(on_progress, "Waiting for another import or a training", 0)):
        stored = (_replace if replacing else _add)(database, loads, origin, on_progress)
        return [(Upkeep(database).detect_counts(domain), tally) for domain, tally in stored]


def _add(
    database: Database, loads: Sequence[Load], origin: clocks.Provenance, on_progress: Progress
) -> list[tuple[Domain, Tally]]:
    with database.write("domains") as connection:
        domains = [change_domain(connection, load.name, load.changes) for load in loads]
    return [
        (
            domain,
            _run(
                Admission(database, domain, origin), load.table_for(domain), partial(on_progress, "Storing")
            ),
        )
        for domain, load in zip(domains, loads, strict=True)
    ]


def _replace(
    database: Database, loads: Sequence[Load], origin: clocks.Provenance, on_progress: Progress
) -> list[tuple[Domain, Tally]]:
    for load in loads:
        with database.write("domains") as connection:
            # The staged rows need their events' codes now. The rest changes only when they are committed.
            known = read_domains(connection).get(load.name)
            events = {**load.changes.get("events", {}), **(known.events if known else {})}
            domain = change_domain(connection, load.name, {"events": events} if known else load.changes)
        steps = Loader(Admission(database, domain, origin)).steps(load.table_for(domain))
        staging.stage(database, domain, steps, partial(on_progress, "Preparing"))
    with database.write("domains") as connection:
        domains = [change_domain(connection, load.name, load.changes, afresh=True) for load in loads]
        for domain in domains:
            staging.commit(connection, domain, origin)
    return [(domain, staging.finish(database, domain, partial(on_progress, "Storing"))) for domain in domains]


def _foresee(
    database: Database,
    load: Load,
    origin: clocks.Provenance,
    on_progress: Callable[[float], None],
    replacing: bool,
) -> tuple[Domain, Tally]:
    with database.read() as connection:
        domain = (
            read_domains(connection).get(load.name, Domain(_NO_ID, load.name, None)).changed(**load.changes)
        )
    if not domain.counts_given:
        domain = replace(domain, counts=look_like_counts(load.table.entries.values, domain.scale))
    return domain, _run(
        Admission(database, domain, origin, replacing, dry_run=True), load.table_for(domain), on_progress
    )


def _run(admission: Admission, table: RatingTable, on_progress: Callable[[float], None]) -> Tally:
    loader = Loader(admission)
    steps = loader.steps(table)
    return loader.run(steps, lambda number: on_progress((number + 1) / len(steps)))
