"""The baseline on a timeline: a live trending list, under whichever half-life does best in hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_models import NO_ITEM, Rows
from cdlcca_models.kernels.arrays import CodeTable, Doubles, Vector
from cdlcca_trainer.measuring.metrics import DEPTH, hits, ndcg
from cdlcca_trainer.measuring.splits import TestSet
from cdlcca_trainer.measuring.timeline import Step

HALF_LIVES = 50.0 * 2.0 ** np.arange(13)  # in picks, up to the length of a window
_LOOKED_AT = 200  # items, of which few users have seen nearly all


@dataclass(frozen=True)
class TrendingLists:
    """The target's items by decayed count, at one step.

    Attributes:
        target: The target's name.
        orders: Half-lives × the first items of each one's list. The last list is of all-time counts.
    """

    target: str
    orders: CodeTable

    @classmethod
    def at(cls, step: Step, raters: Vector) -> "TrendingLists":
        """The lists at a `step`. `raters` has each item's number of ratings before the first step."""
        counts = [*(step.picks.counts(half_life) for half_life in HALF_LIVES), raters]
        return cls([*step.reader.weightings][-1], np.stack([_highest(each) for each in counts]))

    def top(self, number: int, seen: Rows) -> CodeTable:
        """Each user's first ten of the list with that `number`, without the items that they have `seen`."""
        items = np.broadcast_to(self.orders[number], (len(seen), _LOOKED_AT))
        had = hits(seen, items)
        places = np.argsort(had, axis=1, kind="stable")[:, :DEPTH]
        return np.where(np.take_along_axis(had, places, 1), NO_ITEM, self.orders[number][places])

    def ndcg(self, test: TestSet) -> Doubles:
        """Lists × the users of the `test`: NDCG@10, or NaN for a user who liked nothing."""
        seen = test.ratings[self.target]
        return np.stack([ndcg(test.liked, self.top(number, seen)) for number in range(len(self.orders))])


def best_list(found: Sequence[Doubles]) -> Doubles:
    """Each user's NDCG under the list that is best for all, from what `ndcg` `found` at each step."""
    table = np.hstack(found)
    best: Doubles = table[np.nansum(table, 1).argmax()]
    return best


def best_half_life(found: Sequence[Doubles]) -> float:
    """The half-life that does best together with those on either side, from what `ndcg` `found`."""
    sums = np.nansum(np.hstack(found), 1)[:-1]
    return float(HALF_LIVES[1 + np.convolve(sums, [1, 2, 1], "valid").argmax()])


def _highest(counts: Vector) -> CodeTable:
    counts = np.pad(counts, (0, _LOOKED_AT))
    items = np.argpartition(-counts, _LOOKED_AT)[:_LOOKED_AT]
    items = items[np.lexsort((items, -counts[items]))]
    return np.where(counts[items] > 0, items, NO_ITEM).astype(np.int32)
