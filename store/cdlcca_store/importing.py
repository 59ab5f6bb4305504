"""Users' ratings into a domain: read and check everything first, and only then merge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from cdlcca_store import times
from cdlcca_store.domain import Domain, DomainChanges
from cdlcca_store.domains import check_widens
from cdlcca_store.errors import InvalidError
from cdlcca_store.files.checking import ScaleChoice
from cdlcca_store.files.opening import ReadOptions, Understanding
from cdlcca_store.files.ratings import RatingsRead, read_ratings
from cdlcca_store.files.roles import EVENT, RATING, TIMESTAMP
from cdlcca_store.ids import check_domain_name
from cdlcca_store.known_ids import known_ids
from cdlcca_store.progress import Progress
from cdlcca_store.ratings.merge import Tally
from cdlcca_store.ratings.storing import Load, origin_of, store_loads
from cdlcca_store.scale import Scale
from cdlcca_store.store import Store

_USERS_PER_QUERY = 20_000


@dataclass(frozen=True)
class ImportReport:
    """What an import did to one domain.

    Attributes:
        domain: The domain as it now stands.
        is_new: Whether the import made it.
        files: How each file was read.
        users: How many users were read.
        items: How many items were read.
        tally: What became of the rows.
        shared_users: How many of these users each other domain has.
    """

    domain: Domain
    is_new: bool
    files: list[Understanding]
    users: int
    items: int
    tally: Tally
    shared_users: dict[str, int]


def import_ratings(
    store: Store,
    name: str,
    sources: Sequence[Path | Any],
    scale: ScaleChoice = "auto",
    options: ReadOptions | None = None,
    *,
    replace: bool = False,
    dry_run: bool = False,
    counts: bool | None = None,
    began: int | None = None,
    on_progress: Progress = lambda stage, fraction: None,
) -> ImportReport:
    """Imports ratings. It is safe beside the service, and safe to run again if it is cut short.

    Args:
        store: The store.
        name: The domain, which is made if it is new.
        sources: Files, folders, or anything that `pyarrow.table` takes.
        scale: The ratings' range; None to leave their values out; or "auto" to take the usual one.
        options: How to read the sources.
        replace: Whether to remove the stored ratings that the sources lack.
        dry_run: Whether only to count.
        counts: Whether the ratings are counts, such as plays. By default, the domain says or it is detected.
        began: Ratings that were posted from this time on outlive `replace`. By default, now.
        on_progress: Told the name of each stage, and how far it is.

    Returns:
        What was read, and what became of it.
    """
    began = began or times.now()
    before = store.domains.all().get(check_domain_name(name))
    if before and scale == "auto" and before.scale:
        scale = before.scale
    elif before and scale != "auto" and not replace and store.domains.has_ratings(before):
        check_widens(before, scale)
    read = read_ratings(sources, scale, options, known_ids(store, before), on_progress)
    _check_fit(read, before, scale, replace)
    for file in () if options and options.columns else read.files:
        _check_no_events(file, name, before)

    changes: DomainChanges = (
        {"scale": read.scale} if counts is None else {"scale": read.scale, "counts": counts}
    )
    ((domain, tally),) = store_loads(
        store.database,
        [Load(name, read.table, changes)],
        origin_of(sources, [read.table], began),
        on_progress,
        replacing=replace,
        dry_run=dry_run,
    )
    shared = _shared_users(store, domain, read.table.users)
    return ImportReport(
        domain, not before, read.files, len(read.table.users), len(read.table.items), tally, shared
    )


def import_columns(store: Store, name: str, columns: Any, scale: Scale | None) -> Tally:
    """Imports ratings that are in memory.

    Args:
        store: The store.
        name: The domain, which is made if it is new.
        columns: A dict or a data frame with `user`, `item`, and perhaps `rating` and `timestamp`.
        scale: The ratings' range, or None for implicit feedback.

    Returns:
        What became of the rows.
    """
    table = pa.table(columns)
    return import_ratings(
        store, name, [table], scale, ReadOptions(columns=",".join(table.column_names))
    ).tally


def check_some_rows(files: Sequence[Understanding], *, may_be_empty: bool) -> None:
    """Refuses `files` with no good row, unless they have no bad one either and the import `may_be_empty`."""
    if spoilt := [file for file in files if file.skipped.count]:
        raise InvalidError(f"Every row is bad, so nothing was stored.\n{spoilt[0]}")
    if not may_be_empty:
        raise InvalidError("There are no ratings under the header, so nothing was stored.")


def _check_no_events(file: Understanding, name: str, before: Domain | None) -> None:
    """Taken as ratings, events would lose their names and their repeats."""
    layout = file.table.layout
    is_export = tuple(layout.header[2:]) == (RATING.name, TIMESTAMP.name, EVENT.name)
    has_events = any(layout.header[at].casefold() == EVENT.name for at in layout.unused() if layout.header)
    if is_export or (has_events and before and before.events):
        raise InvalidError(
            f"{file.name} has a column of events. Read it with `cdlcca import-events --domain {name}`, "
            "or name the other columns with --columns to leave the events out."
        )


def _check_fit(read: RatingsRead, before: Domain | None, scale: ScaleChoice, replace: bool) -> None:
    if not len(read.table.entries):
        # A night with no new ratings is fine, but an empty export must not wipe a domain or set its scale.
        check_some_rows(read.files, may_be_empty=bool(before) and not replace)
    if before and not before.scale and read.scale and scale == "auto" and not replace:
        raise InvalidError(
            f"The domain {before.name} has no scale, and these rows have ratings. "
            f'Give --scale {read.scale} to keep them, or --scale none to store the rows as "seen, not rated".'
        )


def _shared_users(store: Store, domain: Domain, users: pa.Array) -> dict[str, int]:
    others = [other for other in store.domains.all().values() if other.id != domain.id]
    shared: Counter[str] = Counter()
    for start in range(0, len(users) if others else 0, _USERS_PER_QUERY):
        some = users[start : start + _USERS_PER_QUERY].to_pylist()
        shared.update({other.name: store.ratings.count_known(some, other) for other in others})
    return dict(shared)
