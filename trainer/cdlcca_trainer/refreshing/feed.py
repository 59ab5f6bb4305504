"""Reads what has changed in the store into a model's window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cdlcca_inference.served import ServedRecommender
from cdlcca_models import Interactions, Rows
from cdlcca_models.trends import Window, update
from cdlcca_models.trends.clock import MOST_PICKS
from cdlcca_store import Store, user_digest
from cdlcca_trainer.refreshing.windows import raters_of

_USERS_PER_STEP = 25_000  # bounds the memory that a late import takes


@dataclass(frozen=True)
class _Batch:
    """Some users' whole ratings by domain id, with a row for each digest."""

    digests: list[str]
    ratings: dict[int, Rows]


class Feed:
    """Serves one refresh. Models that stand at the same moment share its reads.

    Args:
        store: Where the ratings are.

    Attributes:
        users_read: How many users' ratings it has put into windows.
    """

    def __init__(self, store: Store) -> None:
        self._store, self.users_read = store, 0
        self._changes, self._batch = lru_cache(store.ratings.changes), lru_cache(1)(self._read)

    def catch_up(
        self, served: ServedRecommender, window: Window, salt: str, cursor: Sequence[int]
    ) -> tuple[Window, list[int]]:
        """Replaces what a window holds of the users who have changed or been deleted.

        Args:
            served: The model whose window it is.
            window: The window.
            salt: Its key.
            cursor: The moment in the change feed that it includes.

        Returns:
            The new window, and the moment that this one includes.
        """
        changes = self._changes(tuple(cursor))
        # First, because a user who was deleted may have rated again since.
        if len(gone := np.intersect1d(raters_of(changes.deleted, salt), window.raters)):
            window = update(served.model, window, gone, {})
        return self._with_users(served, window, salt, changes.users), list(changes.cursor)

    def latest(self, served: ServedRecommender, salt: str) -> Window:
        """Returns a window of the target's latest ratings.

        It reads raters, the latest first, until that is full.
        """
        target, window = served.domains[served.model.target], Window.empty()
        count, taken = _USERS_PER_STEP, set[str]()
        while True:
            found = self._store.ratings.latest_users(target, count=count)
            window = self._with_users(served, window, salt, sorted(found.keys() - taken))
            if len(found) < count or _picks_after(window, target.name, min(found.values())) >= MOST_PICKS:
                return window
            count, taken = 2 * count, set(found)

    def _with_users(self, served: ServedRecommender, window: Window, salt: str, users: list[str]) -> Window:
        for first in range(0, len(users), _USERS_PER_STEP):
            batch = self._batch(tuple(users[first : first + _USERS_PER_STEP]))
            window = update(
                served.model, window, raters_of(batch.digests, salt), served.readable(batch.ratings)
            )
        self.users_read += len(users)
        return window

    def _read(self, users: tuple[str, ...]) -> _Batch:
        snapshot = self._store.ratings.snapshot_of(users)
        emptied = set(users).difference(snapshot.users)
        ratings: dict[int, Rows] = {
            each.domain.id: Interactions(
                np.pad(each.indptr, (0, len(emptied)), "edge"),
                each.items,
                each.values,
                each.times,
                each.events,
            )
            for each in snapshot.domains.values()
        }
        return _Batch([user_digest(user) for user in (*snapshot.users, *emptied)], ratings)


def _picks_after(window: Window, target: str, time: int) -> int:
    times = window.ratings[target].times
    return 0 if times is None else int(np.count_nonzero(times > time))
