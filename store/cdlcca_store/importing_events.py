"""One log of events into several domains: read and check everything first, and only then merge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cdlcca_store import times
from cdlcca_store.domain import Domain, DomainChanges
from cdlcca_store.errors import InvalidError
from cdlcca_store.files.checking import ScaleChoice
from cdlcca_store.files.events import EventsRead, read_events
from cdlcca_store.files.opening import ReadOptions, Understanding
from cdlcca_store.files.roles import EVENT
from cdlcca_store.ids import check_domain_name
from cdlcca_store.importing import ImportReport, check_some_rows
from cdlcca_store.known_ids import known_ids
from cdlcca_store.progress import Progress
from cdlcca_store.ratings.storing import Load, origin_of, store_loads
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.store import Store


@dataclass(frozen=True)
class EventsReport:
    """How the `files` were read, what went into the `domains`, and how many rows were `dropped`."""

    files: list[Understanding]
    domains: list[ImportReport]
    dropped: int


def import_events(
    store: Store,
    sources: Sequence[Path | Any],
    events: Mapping[str, float],
    domain: str | None = None,
    scale: ScaleChoice = None,
    options: ReadOptions | None = None,
    *,
    replace: bool = False,
    dry_run: bool = False,
    counts: bool | None = None,
    began: int | None = None,
    on_progress: Progress = lambda stage, fraction: None,
) -> EventsReport:
    """Imports a log. It is safe beside the service, and running it again changes nothing.

    Args:
        store: The store.
        sources: Paths, or anything that `pyarrow.table` takes.
        events: Weights by name, to set in each domain of the log. Events that domains have are known too.
        domain: The domain of every row. With None, a column says.
        scale: The range of a column of ratings. With None, only an export's ratings are kept.
        options: How to read the sources.
        replace: Whether to remove what the log lacks from the domains that it has rows for.
        dry_run: Whether only to count.
        counts: Whether the ratings are counts. By default, the domain says or it is detected.
        began: What was posted from this time on outlives `replace`. By default, now.
        on_progress: Told the name of each stage, and how far it is.

    Returns:
        What was read, and what became of it.
    """
    began, before = began or times.now(), store.domains.all()
    if domain is not None:
        before = {name: each for name, each in before.items() if name == domain}
        check_domain_name(domain)
    weights = _known_weights(events, before.values())
    known = known_ids(store, *before.values())
    export_scale: ScaleChoice = (domain in before and before[domain].scale) or "auto"
    read = read_events(sources, weights, domain, scale, options, known, on_progress, export_scale)
    _check_fit(read, events, weights, replace)

    loads = [
        Load(name, table, _changes(table, read, before.get(name), events, weights, counts), tuple(weights))
        for name, table in read.tables.items()
    ]
    origin = origin_of(sources, list(read.tables.values()), began)
    stored = store_loads(store.database, loads, origin, on_progress, replacing=replace, dry_run=dry_run)
    reports = [
        ImportReport(
            made, made.name not in before, [], len(load.table.users), len(load.table.items), tally, {}
        )
        for load, (made, tally) in zip(loads, stored, strict=True)
    ]
    return EventsReport(read.files, reports, read.dropped)


def _known_weights(events: Mapping[str, float], domains: Iterable[Domain]) -> dict[str, float]:
    """The `events` first, and then the domains' own. A row is dropped only if no domain wants its event."""
    stored: dict[str, float] = {}
    for domain in domains:
        stored |= {name: stored.get(name) or weight for name, weight in domain.events.items()}
    if not events and not stored:
        raise InvalidError("Name the events and their weights, as in --events view=1,purchase=5.")
    return _given_first(events, stored)


def _given_first(given: Mapping[str, float], others: Mapping[str, float]) -> dict[str, float]:
    """The `given` events with their weights, followed by those of the `others` that they lack."""
    return {**given, **{name: weight for name, weight in others.items() if name not in given}}


def _check_fit(
    read: EventsRead, events: Mapping[str, float], weights: Mapping[str, float], replace: bool
) -> None:
    if not read.tables:
        check_some_rows(read.files, may_be_empty=not replace)
    if not events and len(weights) > 1:
        for file in read.files:
            if EVENT not in file.table.layout.positions.keys() | file.table.layout.fixed.keys():
                raise InvalidError(
                    f"{file.name} has no column of events. Say which event its rows are with --events."
                )


def _changes(
    table: RatingTable,
    read: EventsRead,
    before: Domain | None,
    events: Mapping[str, float],
    weights: Mapping[str, float],
    counts: bool | None,
) -> DomainChanges:
    """A domain takes the events that are given, its own, and those of other domains that its rows use."""
    used = np.bincount(table.entries.event_codes(), minlength=len(weights) + 1)[1:]
    borrowed = {name: weights[name] for name, count in zip(weights, used, strict=True) if count}
    own = before.events if before else {}
    changes: DomainChanges = {"events": _given_first(events, {**borrowed, **own})}
    if read.scale:
        changes["scale"] = read.scale
    if counts is not None:
        changes["counts"] = counts
    return changes
