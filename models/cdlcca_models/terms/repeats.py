"""Repeats: the odds that a user's next pick is an item that they have met before, and not a new one.

    odds = exp(weights · the user's history with the item) · exp(weights · everyone's history with it)

The first factor is the user's feature, and the second stands on the diagonal of the decoder.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cdlcca_models.data.events import DAY, EventTally
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.data.interactions import UNDATED
from cdlcca_models.kernels.arrays import Doubles, Matrix, Vector
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.terms.term import Share, Term
from cdlcca_models.users import EncodedUsers

_HALF_LIVES = (4, 16, 64)  # days
_OLDEST = 1000  # days; an undated entry counts as this old beside a dated one
_MOST_LOG_ODDS = 20


@dataclass(frozen=True)
class Repeats(Term):
    """Adds to the score of each target item that the user has met, and does not dislike.

    Attributes:
        weights: One for each row of `pair_features`.
    """

    kind = "repeats"
    timed = True
    weights: Vector = field(kw_only=True)

    def encode(self, users: EncodedUsers) -> Rows:
        """Returns the first factor of the odds, for each of the `users`' items in the target."""
        target = [*users.encoders][-1]
        if target not in users.tallies or target not in users.ratings:
            return Rows.empty(len(users))
        pairs = users.tallies[target].pairs
        disliked = Feedback(users.encoders[target].weighting.dislike_limit).disliked(pairs)
        # An entry with neither an event nor a time says nothing of habits.
        telling = (pairs.events != 0) | (pairs.times is not None and pairs.times != UNDATED)
        odds = factors(self.weights, pair_features(users.tallies[target])) * (telling & ~disliked)
        return Rows(pairs.indptr, pairs.items, odds)

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Gives the whole share to the `user`'s own entry for the item, whose factor `row` holds."""
        odds = self.encode(user)
        parts = odds.values * np.where(odds.items < len(row), row.take(odds.items, mode="clip"), 0)
        return Share(0.0, {[*user.encoders][-1]: parts} if len(parts) else {})

    def state(self) -> dict[str, Any]:
        """Returns the term's weights, for the model's files."""
        return {"weights": self.weights}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Returns the term whose `state()` this is."""
        return cls(weights=state["weights"])


def factors(weights: Vector, features: Matrix) -> Vector:
    """Returns exp(`weights` · `features`), for each column of the features."""
    # Not `@`, which rounds a user's entries differently alone and in a batch.
    found: Vector = np.exp(np.minimum((weights[:, None] * features).sum(0), _MOST_LOG_ODDS))
    return found


def pair_features(tally: EventTally) -> Matrix:
    """Returns what a user's own history says of each entry of a `tally`, as features × entries.

    The features are a constant and the logarithms of: the days with the heaviest event, the lighter events,
    the strength, how lately the item was met, the user's number of items, and their days summed over those.
    "Lately" counts back from the user's own latest entry, so that a cached vector stays right.
    """
    pairs, sizes = tally.pairs, tally.pairs.sizes
    assert pairs.strengths is not None
    starts, sizes = pairs.indptr[:-1][sizes > 0], sizes[sizes > 0]
    days = _days(tally)
    ages = np.minimum(np.maximum.reduceat(days, starts).repeat(sizes) - days, _OLDEST)
    totals = np.add.reduceat(tally.days, starts).repeat(sizes)
    of_pair = tally.days + 0.5, tally.lighter + 0.1, np.abs(pairs.strengths), 1 / (ages + 1)
    return np.log(np.array([np.full(len(days), np.e), *of_pair, sizes.repeat(sizes), totals + 1], np.float32))


def item_counts(tally: EventTally, width: int, now: int) -> Doubles:
    """Sums over the users of a `tally`, in which none counts more than once for an item.

    Args:
        tally: Some users' entries, without their dislikes.
        width: The number of items.
        now: The time, in microseconds, from which ages count back.

    Returns:
        Counts × items: who met the item, who had its heaviest event, who had that on several days, and
        then the second count again under each half-life.
    """
    bought, ages = tally.days > 0, np.clip(now / DAY - _days(tally), 0, _OLDEST)
    decayed = (bought * np.exp2(-ages / half_life) for half_life in _HALF_LIVES)
    terms = None, bought, tally.days > 1, *decayed
    return np.array([np.bincount(tally.pairs.items, term, width) for term in terms], np.float64)


def item_features(counts: Doubles) -> Matrix:
    """Returns features × items, from `item_counts`: the logarithms of the share who came
    back, and of the counts.
    """
    met, bought, repeated, *decayed = counts
    rate = (repeated + 1) / (bought + 5)
    return np.log(np.array([rate, *(each + 1 for each in (met, bought, *decayed))], np.float32))


def _days(tally: EventTally) -> Doubles:
    times = tally.pairs.times
    return np.full(len(tally.days), UNDATED / DAY) if times is None else times / DAY
