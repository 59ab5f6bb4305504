"""Every user's ratings as of one moment, to be worked through in batches."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.kernels.threads import busy, own_threads
from cdlcca_store import Store
from cdlcca_store.threads import map_ahead

Result = TypeVar("Result")
OnProgress = Callable[[float], None]


class StoredUsers:
    """Everyone with a rating in any domain.

    Args:
        store: Where the ratings are.
        times: Whether to read their times too.

    Attributes:
        ids: The users' ids, sorted.
    """

    def __init__(self, store: Store, *, times: bool) -> None:
        snapshot = store.ratings.snapshot(times=times)
        self.ids = snapshot.users
        self._ratings = {
            each.domain.id: Interactions(each.indptr, each.items, each.values, each.times, each.events)
            for each in snapshot.domains.values()
        }

    def map(
        self, work: Callable[[list[str], dict[int, Rows]], Result], size: int, on_progress: OnProgress
    ) -> Iterator[Result]:
        """Yields what `work` makes of each batch, in order.

        Args:
            work: Takes some users' ids, and their ratings by domain id. Two threads call it.
            size: How many users make a batch.
            on_progress: Gets the share that is done.
        """

        @busy()
        def batch_from(first: int) -> Result:
            some = self.ids[first : first + size]
            chosen = np.arange(first, first + len(some))
            return work(some, {number: rows.take(chosen) for number, rows in self._ratings.items()})

        firsts = range(0, len(self.ids), size)
        with own_threads(), map_ahead(batch_from, firsts, threads=2) as results:
            for first, result in zip(firsts, results, strict=True):
                on_progress(first / len(self.ids))
                yield result
