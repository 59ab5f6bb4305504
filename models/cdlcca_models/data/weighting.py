"""How ratings are weighted before the solver or an encoder sees them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models.data.interactions import Interactions
from cdlcca_models.kernels.arrays import Codes, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks

LIGHTEST_DISLIKE = -0.1
_NO_STRENGTHS = np.empty(0, np.float32)


@dataclass(frozen=True)
class Weighting:
    """entry = (base + slope · (rating − mean)) · strength · (n + padding)^−user_power · the item's weight.

    Training gives it the whole matrix and serving one row. An item of weight 0 is not usable: it has no
    entry and does not count towards n, the user's number of ratings. "Seen, not rated" counts as the mean.
    The strength is 1, except for collapsed events.

    A dislike is a rating up to `dislike_limit`, or a negative strength. Its first factor is
    w − (1 + w) · share², with w the `dislike_weight` and share the part of the user's n that is dislikes.
    So a rare dislike weighs w, and a user who has told us nothing else is taken at their word.
    """

    base: float
    slope: float
    mean: float
    user_power: float
    padding: float
    item_weights: Vector
    dislike_limit: float | None = None
    dislike_weight: float = LIGHTEST_DISLIKE

    @classmethod
    def plain(cls, width: int) -> Self:
        """Returns the weighting of `width` items that leaves every rating as it is."""
        return cls(0.0, 1.0, 0.0, 0.0, 0.0, np.ones(width, np.float32))

    def entries(self, ratings: Rows) -> Rows:
        """Returns the `ratings` with their weighted entries as values."""
        return self.weigh(ratings)[0]

    def weigh(self, ratings: Rows) -> tuple[Rows, Vector]:
        """Returns the weighted entries of the `ratings`, and each user's number n of usable ones."""
        entries, counts = np.empty_like(ratings.values), np.empty(len(ratings), np.float32)
        formula = self.base, self.slope, self.mean, self.user_power, self.padding, self.item_weights
        dislikes = -np.inf if self.dislike_limit is None else self.dislike_limit, self.dislike_weight
        strengths = ratings.strengths if isinstance(ratings, Interactions) else None
        strengths = _NO_STRENGTHS if strengths is None else strengths
        given = ratings.items, ratings.values, strengths, *formula, *dislikes

        def block(first: int, stop: int) -> None:
            _weigh(ratings.indptr[first : stop + 1], *given, entries, counts[first:stop])

        over_blocks(block, ratings.indptr, cost=4)
        return ratings.with_values(entries), counts


@kernel
def _weigh(
    indptr: Positions,
    items: Codes,
    ratings: Vector,
    strengths: Vector,
    base: float,
    slope: float,
    mean: float,
    user_power: float,
    padding: float,
    item_weights: Vector,
    dislike_limit: float,
    dislike_weight: float,
    entries: VectorOut,
    counts: VectorOut,
) -> None:
    for user in range(len(counts)):
        first, stop, count, dislikes = np.uint64(indptr[user]), np.uint64(indptr[user + 1]), 0, 0
        for entry in range(first, stop):
            item, strength = np.uint32(items[entry]), strengths[entry] if len(strengths) else np.float32(1)
            weight = abs(strength) * (item_weights[item] if item < len(item_weights) else np.float32(0))
            entries[entry] = weight
            count += weight != 0
            dislikes += (weight != 0) & ((ratings[entry] <= dislike_limit) | (strength < 0))
        counts[user] = count
        damping = np.float32(max(count + padding, 1) ** -user_power)
        dislike = np.float32(dislike_weight - (1 + dislike_weight) * (dislikes / max(count, 1)) ** 2)
        for entry in range(first, stop):
            liking = np.float32(0) if np.isnan(ratings[entry]) else ratings[entry] - mean
            disliked = (ratings[entry] <= dislike_limit) | (len(strengths) > 0 and strengths[entry] < 0)
            entries[entry] = (dislike if disliked else base + slope * liking) * entries[entry] * damping
