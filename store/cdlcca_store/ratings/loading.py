"""Merges a large table into a domain, a few users at a time, so that the service can go on writing."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sqlalchemy import Connection

from cdlcca_store import codes, times
from cdlcca_store.database import Database
from cdlcca_store.domains import Domain
from cdlcca_store.ratings import merge, rows
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.threads import map_ahead

RATINGS_PER_STEP = 500_000
_ROW_COST = 50  # writing a user's row takes as long as merging this many ratings
_ITEMS_PER_STEP = 10_000


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    ignored: int = 0
    """Rows that changed nothing: repeated, older than what is stored, or deleted."""
    removed: int = 0


@dataclass(frozen=True)
class _Step:
    users: list[str]
    arrivals: Entries
    best: Entries
    """The winners among the arrivals, worked out before the database is locked."""

    def part(self, first: int, last: int) -> "_Step":
        if last - first == len(self.users):
            return self
        mine = self.arrivals[(self.arrivals.users >= first) & (self.arrivals.users < last)]
        mine = replace(mine, users=mine.users - np.int32(first))
        return _Step(self.users[first:last], mine, merge.winners(mine))


class Loader:
    """One load. The caller holds the import lock, and the table's values are on the domain's scale."""

    def __init__(self, database: Database, domain: Domain, *, replacing: bool, dry_run: bool) -> None:
        self._database, self._domain = database, domain
        self._replacing, self._dry_run = replacing, dry_run
        self._began = times.now()
        self._tally = Tally()

    def run(self, table: RatingTable, on_progress: Callable[[float], None]) -> Tally:
        done = 0
        with ThreadPoolExecutor(1) as aside:
            plan = aside.submit(_plan, table)
            prepare = partial(_prepare, table, self._codes(table.items))
        with map_ahead(prepare, plan.result(), threads=1) as steps:
            for step in steps:
                self._merge_in_parts(step)
                done += len(step.arrivals)
                on_progress(done / len(table.entries))
        if self._replacing:
            self._merge_in_parts(_Step(self._absent_from(table), table.entries[:0], table.entries[:0]))
        self._tally.ignored = len(table.entries) - self._tally.added - self._tally.changed
        return self._tally

    def _transaction(self, users: Sequence[str] = ()) -> AbstractContextManager[Connection]:
        return (
            self._database.read() if self._dry_run else self._database.write_in_turn(*rows.user_locks(users))
        )

    def _codes(self, items: pa.Array) -> NDArray[np.int32]:
        look_up = codes.find_codes if self._dry_run else codes.assign_codes
        # A dry run gives out no codes, so its new items keep these, from the far end.
        found = np.iinfo(np.int32).max - np.arange(len(items), dtype=np.int32)
        for start in range(0, len(items), _ITEMS_PER_STEP):
            names = items[start : start + _ITEMS_PER_STEP].to_pylist()
            with self._transaction() as connection:
                code_of = look_up(self._database, connection, self._domain.id, names)
            span = found[start : start + len(names)]
            span[:] = [code_of.get(name, spare) for name, spare in zip(names, span.tolist(), strict=True)]
        return found

    def _absent_from(self, table: RatingTable) -> list[str]:
        with self._database.read() as connection:
            stored = pa.array(list(rows.read_sizes(connection, self._domain.id)), table.users.type)
        return list(stored.filter(pc.invert(pc.is_in(stored, table.users))).to_pylist())

    def _merge_in_parts(self, step: _Step) -> None:
        """A few new rows can touch users who have a great many stored, so that is weighed too."""
        with self._database.read() as connection:
            sizes = rows.find_sizes(self._database, connection, self._domain.id, step.users)
        work = np.array([sizes.get(user, -_ROW_COST) + _ROW_COST for user in step.users], dtype=np.int64)
        for first, last in pairwise(_cuts(work, 2 * RATINGS_PER_STEP)):
            self._merge(step.part(first, last))

    def _merge(self, step: _Step) -> None:
        users, arrivals = step.users, step.arrivals
        with self._transaction(users) as connection:
            stored = rows.read_rows(self._database, connection, self._domain.id, users)
            user_deletions = rows.read_user_deletions(self._database, connection, users)
            alive = merge.outlives(arrivals, merge.deletion_times(arrivals, stored.deletions, user_deletions))
            best = step.best if alive.all() else merge.winners(arrivals[alive])
            kept = stored.live
            if self._replacing:  # what people rate while the import runs is no part of what it replaces
                kept = kept[(kept.times >= self._began) & (kept.times <= times.now())]
            merged = merge.winners(kept + best) if len(kept) else best
            change = merge.difference(stored.live, merged, len(users))
            if not self._dry_run:
                rows.write_rows(self._database, connection, replace(stored, live=merged), change.users)
        self._tally.added += change.added
        self._tally.changed += change.changed
        self._tally.removed += change.removed


def _cuts(work: NDArray[np.int64], per_step: int) -> list[int]:
    """Bounds that part a list into runs of about equal work."""
    changes = np.flatnonzero(np.diff(np.cumsum(work) // per_step)) + 1
    return [0, *changes.tolist(), len(work)] if len(work) else []


def _plan(table: RatingTable) -> list[tuple[range, NDArray[np.intp]]]:
    """Runs of users, each with the places of their entries in order of arrival."""
    counts = np.bincount(table.entries.users, minlength=len(table.users))
    cuts = _cuts(counts + _ROW_COST, RATINGS_PER_STEP)
    steps = np.arange(len(cuts[1:]), dtype=np.min_scalar_type(len(cuts)))  # small keys get a radix sort
    order = np.argsort(np.repeat(steps, np.diff(cuts).astype(np.intp))[table.entries.users], kind="stable")
    starts = np.concatenate([[0], np.cumsum(counts)])
    return [(range(first, last), order[starts[first] : starts[last]]) for first, last in pairwise(cuts)]


def _prepare(
    table: RatingTable, code_of: NDArray[np.int32], planned: tuple[range, NDArray[np.intp]]
) -> _Step:
    users, places = planned
    entries = table.entries[places]
    arrivals = replace(entries, users=entries.users - np.int32(users.start), items=code_of[entries.items])
    return _Step(table.users[users.start : users.stop].to_pylist(), arrivals, merge.winners(arrivals))
