"""The baseline of a rating: the domain's mean, how well the item is liked, and how generous the user is."""

from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models.kernels import linalg
from cdlcca_models.kernels.arrays import Codes, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks


@dataclass(frozen=True)
class BiasModel:
    """rating ≈ mean + spread · (item's bias + user's bias). The spread makes every scale alike."""

    mean: float
    spread: float
    items: Vector  # NaN for an item that nobody had
    user_ridge: float

    def split(self, ratings: Rows) -> tuple[Vector, Rows]:
        """Returns each user's bias, and the residuals of their `ratings` of items that have a bias."""
        users, rest = np.empty(len(ratings), np.float32), np.empty_like(ratings.values)
        baseline = self.mean, self.spread, self.items, self.user_ridge

        def block(first: int, stop: int) -> None:
            indptr = ratings.indptr[first : stop + 1]
            _split(indptr, ratings.items, ratings.values, *baseline, users[first:stop], rest)

        over_blocks(block, ratings.indptr, cost=4)
        return users, Rows(ratings.indptr, ratings.items, rest).rated()

    def widened(self, rows: Codes) -> "BiasModel":
        """Returns the same biases for a larger catalogue, in which item i is the present
        `rows[i]`, or NO_ITEM.
        """
        return replace(self, items=linalg.take_rows(self.items, rows, np.nan))


@kernel
def _split(
    indptr: Positions,
    items: Codes,
    ratings: Vector,
    mean: float,
    spread: float,
    biases: Vector,
    ridge: float,
    users: VectorOut,
    rest: VectorOut,
) -> None:
    unit = np.float32(1) / spread
    for user in range(len(users)):
        total, count = np.float32(0), 0
        for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            item = np.uint32(items[entry])
            rest[entry] = (ratings[entry] - mean) * unit - (biases[item] if item < len(biases) else np.nan)
            if not np.isnan(rest[entry]):
                total += rest[entry]
                count += 1
        bias = users[user] = np.float32(total / (count + ridge))
        for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            rest[entry] -= bias
