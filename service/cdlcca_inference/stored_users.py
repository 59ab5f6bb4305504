"""Every user's ratings as of one moment, to be worked through in batches."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple, TypeVar

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.kernels.arrays import Positions
from cdlcca_models.kernels.threads import busy, own_threads
from cdlcca_store import Snapshot, Store
from cdlcca_store.threads import map_ahead

Result = TypeVar("Result")
OnProgress = Callable[[float], None]

_USERS_PER_READ = 9000  # The next so many are read while these are worked on.


class _Batch(NamedTuple):
    part: Snapshot
    rows: Positions
    done: float


class StoredUsers:
    """Everyone with a rating in any domain.

    Args:
        store: Where the ratings are.
        times: Whether to read their times too.

    Attributes:
        ids: The ids of the users that `map` has read so far, sorted.
    """

    def __init__(self, store: Store, *, times: bool) -> None:
        self._store, self._times = store, times
        self.ids: list[str] = []

    def map(
        self, work: Callable[[list[str], dict[int, Rows]], Result], size: int, on_progress: OnProgress
    ) -> Iterator[Result]:
        """Yields what `work` makes of each batch, in order.

        Args:
            work: Takes some users' ids, and their ratings by domain id. Two threads call it.
            size: The most users that a batch has.
            on_progress: Gets the share that is done.
        """

        @busy()
        def work_on(batch: _Batch) -> tuple[Result, float]:
            ratings: dict[int, Rows] = {
                each.domain.id: Interactions(
                    each.indptr, each.items, each.values, each.times, each.events
                ).take(batch.rows)
                for each in batch.part.domains.values()
            }
            return work(batch.part.users[batch.rows[0] : batch.rows[-1] + 1], ratings), batch.done

        with (
            own_threads(),
            closing(self._batches(size)) as batches,
            map_ahead(work_on, batches, threads=2) as results,
        ):
            for result, done in results:
                on_progress(done)
                yield result

    def _batches(self, size: int) -> Generator[_Batch]:
        with closing(self._store.ratings.snapshot_in_parts(_USERS_PER_READ, times=self._times)) as parts:
            for part, done in parts:
                self.ids += part.users
                if count := len(part.users):
                    for rows in np.array_split(np.arange(count), -(-count // size)):
                        yield _Batch(part, rows, done)
