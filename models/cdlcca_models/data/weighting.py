"""How ratings are weighted before the solver or an encoder sees them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks


@dataclass(frozen=True)
class Weighting:
    """entry = (base + slope · (rating − mean)) · (n + padding)^−user_power · the item's weight.

    Training gives it the whole matrix and serving one row. An item of weight 0 is not usable: it has no
    entry and does not count towards n, the user's number of ratings. "Seen, not rated" counts as the mean.
    """

    base: float
    slope: float
    mean: float
    user_power: float
    padding: float
    item_weights: Vector

    @classmethod
    def plain(cls, width: int) -> Self:
        """Leaves every rating as it is."""
        return cls(0.0, 1.0, 0.0, 0.0, 0.0, np.ones(width, np.float32))

    def entries(self, ratings: Rows) -> Rows:
        return self.weigh(ratings)[0]

    def weigh(self, ratings: Rows) -> tuple[Rows, Vector]:
        """The entries, and each user's n."""
        entries, counts = np.empty_like(ratings.values), np.empty(len(ratings), np.float32)
        formula = self.base, self.slope, self.mean, self.user_power, self.padding, self.item_weights

        def block(first: int, stop: int) -> None:
            indptr = ratings.indptr[first : stop + 1]
            _weigh(indptr, ratings.items, ratings.values, *formula, entries, counts[first:stop])

        over_blocks(block, ratings.indptr, cost=4)
        return ratings.with_values(entries), counts


@kernel
def _weigh(
    indptr: Positions,
    items: Codes,
    ratings: Vector,
    base: float,
    slope: float,
    mean: float,
    user_power: float,
    padding: float,
    item_weights: Vector,
    entries: VectorOut,
    counts: VectorOut,
) -> None:
    for user in range(len(counts)):
        first, stop, count = np.uint64(indptr[user]), np.uint64(indptr[user + 1]), 0
        for entry in range(first, stop):
            item = np.uint32(items[entry])
            weight = item_weights[item] if item < len(item_weights) else np.float32(0)
            liking = np.float32(0) if np.isnan(ratings[entry]) else ratings[entry] - mean
            entries[entry] = (base + slope * liking) * weight
            count += weight != 0
        counts[user] = count
        damping = np.float32(max(count + padding, 1) ** -user_power)
        for entry in range(first, stop):
            entries[entry] *= damping
