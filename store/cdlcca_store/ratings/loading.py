"""Merges a large table into a domain, a few users at a time, so that the service can go on writing."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from cdlcca_store import codes
from cdlcca_store.database import schema
from cdlcca_store.domains import has_ratings
from cdlcca_store.ratings import rows
from cdlcca_store.ratings.admission import Admission
from cdlcca_store.ratings.batch import Batch
from cdlcca_store.ratings.changes import user_locks
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.ratings.merge import Tally
from cdlcca_store.ratings.removal import ROW_COST, cuts
from cdlcca_store.ratings.snapshot import UserRange
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.threads import map_ahead

RATINGS_PER_STEP = 500_000
_ITEMS_PER_STEP = 25_000


@dataclass(frozen=True)
class LoadStep:
    """All that a table has of the users in one `span`: their sorted ids, and their entries by item code."""

    span: UserRange
    users: list[str]
    arrivals: Entries


class Loader:
    """Merges one table by the rules of an `admission`. The caller holds the import lock."""

    def __init__(self, admission: Admission) -> None:
        self._admission, self._database, self._domain_id = admission, admission.database, admission.domain.id

    def steps(self, table: RatingTable) -> list[Callable[[], LoadStep]]:
        """Gives the table's items their codes, and returns a function for each step that makes it."""
        with ThreadPoolExecutor(1) as aside:
            plan = aside.submit(_plan, table)
            code_of = self._codes(table.items)
        return [partial(_step, table, code_of, users, places) for users, places in plan.result()]

    def run(self, steps: Iterable[Callable[[], LoadStep]], on_step: Callable[[int], None]) -> Tally:
        """Merges the `steps`, calls `on_step` with the number of each once it is stored, and returns the
        tally.
        """
        with self._database.read() as connection:
            was_empty = not has_ratings(connection, self._admission.domain)
        tally = Tally()
        with map_ahead(self._prepare, steps, threads=1) as prepared:
            for number, (span, batch) in enumerate(prepared):
                tally += self._merge(batch) if was_empty else self._merge_in_parts(batch)
                if self._admission.replacing:
                    absent = self._absent_from(span, batch.users)
                    tally += self._merge_in_parts(Batch.of(absent, batch.arrivals[:0]))
                on_step(number)
        return tally

    def _prepare(self, make: Callable[[], LoadStep]) -> tuple[UserRange, Batch]:
        step, began = make(), self._admission.origin.began
        arrivals = step.arrivals
        if (ahead := arrivals.times > began).any():  # a later correction is told by when these arrived
            arrivals = replace(arrivals, arrivals=np.where(ahead, began - 1, arrivals.arrival_times()))
        return step.span, Batch.of(step.users, arrivals)

    def _transaction(self, users: Sequence[str] = ()) -> AbstractContextManager[Connection]:
        if self._admission.dry_run:
            return self._database.read()
        return self._database.write_in_turn(*user_locks(users))

    def _codes(self, items: pa.Array) -> NDArray[np.int32]:
        look_up = codes.find_codes if self._admission.dry_run else codes.assign_codes
        # A dry run gives out no codes, so its new items keep these, from the far end.
        found = np.iinfo(np.int32).max - np.arange(len(items), dtype=np.int32)
        for start in range(0, len(items), _ITEMS_PER_STEP):
            names = items[start : start + _ITEMS_PER_STEP].to_pylist()
            with self._transaction() as connection:
                code_of = look_up(self._database, connection, self._domain_id, names)
            span = found[start : start + len(names)]
            span[:] = [code_of.get(name, spare) for name, spare in zip(names, span.tolist(), strict=True)]
        return found

    def _absent_from(self, span: UserRange, present: Sequence[str]) -> list[str]:
        query = select(schema.ratings.c.user_id).filter_by(domain_id=self._domain_id)
        with self._database.read() as connection:
            stored = connection.scalars(query.where(span.condition(), schema.ratings.c.size > 0))
            return sorted(set(stored).difference(present))

    def _merge_in_parts(self, batch: Batch) -> Tally:
        """A few new rows can touch users who have a great many stored, so that is weighed too."""
        with self._database.read() as connection:
            sizes = rows.find_sizes(self._database, connection, self._domain_id, batch.users)
        work = np.array([sizes.get(user, -ROW_COST) + ROW_COST for user in batch.users], dtype=np.int64)
        parts = pairwise(cuts(work, 2 * RATINGS_PER_STEP))
        return sum((self._merge(_part(batch, first, last)) for first, last in parts), Tally())

    def _merge(self, batch: Batch) -> Tally:
        with self._transaction(batch.users) as connection:
            outcome = self._admission.admit(connection, batch)
        if outcome.late is None:
            return outcome.tally
        with self._transaction(outcome.late.users) as connection:
            return outcome.tally + self._admission.admit_late(connection, outcome.late).tally


def _part(batch: Batch, first: int, last: int) -> Batch:
    if last - first == len(batch.users):
        return batch
    mine = batch.arrivals[(batch.arrivals.users >= first) & (batch.arrivals.users < last)]
    return Batch.of(batch.users[first:last], replace(mine, users=mine.users - np.int32(first)))


def _plan(table: RatingTable) -> list[tuple[range, NDArray[np.intp]]]:
    """Runs of users, each with the places of their entries in order of arrival."""
    counts = np.bincount(table.entries.users, minlength=len(table.users))
    bounds = cuts(counts + ROW_COST, RATINGS_PER_STEP)
    steps = np.arange(len(bounds[1:]), dtype=np.min_scalar_type(len(bounds)))  # small keys get a radix sort
    order = np.argsort(np.repeat(steps, np.diff(bounds).astype(np.intp))[table.entries.users], kind="stable")
    starts = np.concatenate([[0], np.cumsum(counts)])
    return [(range(first, last), order[starts[first] : starts[last]]) for first, last in pairwise(bounds)]


def _step(table: RatingTable, code_of: NDArray[np.int32], users: range, places: NDArray[np.intp]) -> LoadStep:
    entries, names = table.entries[places], table.users[users.start : users.stop].to_pylist()
    stop = table.users[users.stop].as_py() if users.stop < len(table.users) else None
    arrivals = replace(entries, users=entries.users - np.int32(users.start), items=code_of[entries.items])
    return LoadStep(UserRange(names[0] if users.start else None, stop), names, arrivals)
