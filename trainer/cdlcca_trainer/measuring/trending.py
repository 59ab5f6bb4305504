"""The baseline on a timeline: a live trending list, under whichever half-life does best in hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_models import NO_ITEM
from cdlcca_models.kernels.arrays import CodeTable, Doubles, Vector
from cdlcca_trainer.measuring.metrics import DEPTH, hits, ndcg
from cdlcca_trainer.measuring.splits import TestSet
from cdlcca_trainer.measuring.timeline import Step

HALF_LIVES = 50.0 * 2.0 ** np.arange(13)  # in picks, up to the length of a window
_ABOUT_AS_GOOD = 0.03  # of the best NDCG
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

    def top(self, number: int, test: TestSet) -> CodeTable:
        """For each user of the `test`, the first ten items of the list with that `number` that they lack."""
        seen = test.ratings[self.target]
        items = np.broadcast_to(self.orders[number], (len(seen), _LOOKED_AT))
        had = hits(seen, items)
        places = np.argsort(had, axis=1, kind="stable")[:, :DEPTH]
        return np.where(np.take_along_axis(had, places, 1), NO_ITEM, self.orders[number][places])

    def ndcg(self, test: TestSet) -> Doubles:
        """Lists × the users of the `test`: NDCG@10, or NaN for a user who liked nothing."""
        return np.stack([ndcg(test.liked, self.top(number, test)) for number in range(len(self.orders))])


def best_list(found: Sequence[Doubles]) -> int:
    """The number of the list that does best, from what `ndcg` `found` in some tests."""
    return int(np.nansum(np.hstack(found), 1).argmax())


def best_half_life(found: Sequence[Doubles]) -> float:
    """A mean of the half-lives that do about best, from what `ndcg` `found`. The best owes much to luck."""
    sums = np.nansum(np.hstack(found), 1)[:-1]
    weights = np.exp((sums / (sums.max() or 1) - 1) / _ABOUT_AS_GOOD)
    return float(np.exp(np.average(np.log(HALF_LIVES), weights=weights)))


def _highest(counts: Vector) -> CodeTable:
    counts = np.pad(counts, (0, _LOOKED_AT))
    items = np.argpartition(-counts, _LOOKED_AT)[:_LOOKED_AT]
    items = items[np.lexsort((items, -counts[items]))]
    return np.where(counts[items] > 0, items, NO_ITEM).astype(np.int32)
