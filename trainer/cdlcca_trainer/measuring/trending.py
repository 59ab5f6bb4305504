"""The baseline on a timeline: a live trending list, under whichever half-life does best in hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_models.kernels.arrays import CodeTable, Doubles, Vector
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Ranker
from cdlcca_trainer.measuring.metrics import DEPTH, ndcg
from cdlcca_trainer.measuring.splits import TestSet
from cdlcca_trainer.measuring.timeline import Step

HALF_LIVES = 50.0 * 2.0 ** np.arange(13)  # in picks, up to the length of a window
_ABOUT_AS_GOOD = 0.03  # of the best NDCG
_LOOKED_AT = 1000  # items, of which few users have seen nearly all


@dataclass(frozen=True)
class TrendingLists:
    """The target's items by decayed count, at one step.

    Attributes:
        target: The target's name.
        rankers: One for each half-life, and a last one for all-time counts.
    """

    target: str
    rankers: list[Ranker]

    @classmethod
    def at(cls, step: Step, raters: Vector) -> "TrendingLists":
        """Returns the lists at a `step`. `raters` has each item's number of ratings before the first step."""
        counts = [*(step.picks.counts(half_life) for half_life in HALF_LIVES), raters]
        return cls([*step.reader.weightings][-1], [_ranker(each) for each in counts])

    def top(self, number: int, test: TestSet) -> CodeTable:
        """Returns, for each user of the `test`, the first ten items of the list with that
        `number` that they lack.
        """
        ranker, ones = self.rankers[number], np.ones((len(test), 1), np.float32)
        return ranker.top(ones, [], test.ratings[self.target], DEPTH, ranker.known)[0]

    def ndcg(self, test: TestSet) -> Doubles:
        """Returns NDCG@10 as lists × the users of the `test`, with NaN for a user who liked nothing."""
        return np.stack([ndcg(test.liked, self.top(number, test)) for number in range(len(self.rankers))])


def best_list(found: Sequence[Doubles]) -> int:
    """Returns the number of the list that does best, from what `ndcg` `found` in some tests."""
    return int(np.nansum(np.hstack(found), 1).argmax())


def best_half_life(found: Sequence[Doubles]) -> float:
    """Returns a mean of the half-lives that do about best, from what `ndcg` `found`.

    The best owes much to luck.
    """
    sums = np.nansum(np.hstack(found), 1)[:-1]
    weights = np.exp((sums / (sums.max() or 1) - 1) / _ABOUT_AS_GOOD)
    return float(np.exp(np.average(np.log(HALF_LIVES), weights=weights)))


def _ranker(counts: Vector) -> Ranker:
    items = np.argpartition(-counts, min(_LOOKED_AT, len(counts) - 1))[:_LOOKED_AT].astype(np.int32)
    return Ranker.build({"counts": DenseDecoder(items, counts[items, None])}, 0)
