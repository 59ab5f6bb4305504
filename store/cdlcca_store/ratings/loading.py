"""Merges a large table into a domain, a few users at a time, so that the service can go on writing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from cdlcca_store import codes, times
from cdlcca_store.database import Database
from cdlcca_store.database.pacing import PacedWriter
from cdlcca_store.domains import Domain
from cdlcca_store.ratings import merge, rows
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.ratings.table import RatingTable

_RATINGS_PER_STEP = 400_000
_USERS_PER_STEP = 8_000
_ITEMS_PER_STEP = 10_000


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    ignored: int = 0
    """Rows that changed nothing: repeated, older than what is stored, or deleted."""
    removed: int = 0


class Loader:
    """One load. The caller holds the import lock, and the table's values are on the domain's scale."""

    def __init__(self, database: Database, domain: Domain, *, replacing: bool, dry_run: bool) -> None:
        self._database, self._domain = database, domain
        self._replacing, self._dry_run = replacing, dry_run
        self._writer = PacedWriter(database)
        self._began = times.now()
        self._tally = Tally()

    def run(self, table: RatingTable, on_progress: Callable[[float], None]) -> Tally:
        code_of = self._codes(table.items)
        with self._database.read() as connection:
            sizes = rows.read_sizes(connection, self._domain.id)
        done = 0
        for users, entries in _steps(table, sizes):
            self._merge(users, replace(entries, items=code_of[entries.items]))
            done += len(entries)
            on_progress(done / len(table.entries))
        if self._replacing:
            absent = sorted(sizes.keys() - set(table.users))
            for users, nothing in _steps(RatingTable(absent, [], table.entries[:0]), sizes):
                self._merge(users, nothing)
        self._tally.ignored = len(table.entries) - self._tally.added - self._tally.changed
        return self._tally

    def _transaction(self, users: Sequence[str] = ()) -> AbstractContextManager[Connection]:
        return self._database.read() if self._dry_run else self._writer.write(*rows.user_locks(users))

    def _codes(self, items: list[str]) -> NDArray[np.int32]:
        look_up = codes.find_codes if self._dry_run else codes.assign_codes
        found: dict[str, int] = {}
        for start in range(0, len(items), _ITEMS_PER_STEP):
            with self._transaction() as connection:
                found |= look_up(
                    self._database, connection, self._domain.id, items[start : start + _ITEMS_PER_STEP]
                )
        # A dry run gives out no codes, so its new items borrow some from the far end.
        last = np.iinfo(np.int32).max
        return np.array([found.get(name, last - index) for index, name in enumerate(items)], dtype=np.int32)

    def _merge(self, users: list[str], arrivals: Entries) -> None:
        with self._transaction(users) as connection:
            stored = rows.read_rows(self._database, connection, self._domain.id, users)
            user_deletions = rows.read_user_deletions(self._database, connection, users)
            alive = merge.outlives(arrivals, merge.deletion_times(arrivals, stored.deletions, user_deletions))
            kept = stored.live
            if self._replacing:  # what people rate while the import runs is no part of what it replaces
                kept = kept[(kept.times >= self._began) & (kept.times <= times.now())]
            merged = merge.winners(kept + (arrivals if alive.all() else arrivals[alive]))
            change = merge.difference(stored.live, merged, len(users))
            if not self._dry_run:
                rows.write_rows(self._database, connection, replace(stored, live=merged), change.users)
        self._tally.added += change.added
        self._tally.changed += change.changed
        self._tally.removed += change.removed


def _steps(table: RatingTable, stored_sizes: dict[str, int]) -> Iterator[tuple[list[str], Entries]]:
    """Runs of users with their entries, each a short transaction's work, counting what they have stored."""
    if not table.users:
        return
    counts = np.bincount(table.entries.users, minlength=len(table.users))
    work = counts + np.array([stored_sizes.get(user, 0) for user in table.users])
    step_of_user = np.cumsum(work + _RATINGS_PER_STEP // _USERS_PER_STEP) // _RATINGS_PER_STEP
    step_of_user = step_of_user.astype(np.min_scalar_type(step_of_user[-1]))  # small keys get a radix sort
    order = np.argsort(step_of_user[table.entries.users], kind="stable")
    starts = np.concatenate([[0], np.cumsum(counts)])
    cuts = [0, *(np.flatnonzero(np.diff(step_of_user)) + 1).tolist(), len(table.users)]
    for first, last in pairwise(cuts):
        entries = table.entries[order[starts[first] : starts[last]]]
        yield table.users[first:last], replace(entries, users=entries.users - np.int32(first))
