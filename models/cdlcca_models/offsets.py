"""The baseline of a rating: the domain's mean, how well the item is liked, and how generous the user is."""

from dataclasses import dataclass

import numpy as np

from cdlcca_models.arrays import Codes, Positions, Vector
from cdlcca_models.compiled import kernel
from cdlcca_models.rows import Rows


@dataclass(frozen=True)
class Offsets:
    """rating ≈ mean + spread · (item's offset + user's offset). The spread makes every scale alike."""

    mean: float
    spread: float
    items: Vector  # NaN for an item that nobody had
    user_ridge: float

    def split(self, ratings: Rows) -> tuple[Vector, Rows]:
        """Each user's offset, and what is left of each rating, for the rated items that have an offset."""
        rows = ratings.indptr, ratings.items, ratings.values
        users, indptr, items, rest = _split(*rows, self.mean, self.spread, self.items, self.user_ridge)
        return users, Rows(indptr, items, rest)


@kernel
def _split(
    indptr: Positions,
    items: Codes,
    ratings: Vector,
    mean: float,
    spread: float,
    offsets: Vector,
    ridge: float,
) -> tuple[Vector, Positions, Codes, Vector]:
    users, ends = np.zeros(len(indptr) - 1, np.float32), np.zeros(len(indptr), np.int64)
    kept, rest = np.empty(len(items), np.int32), np.empty(len(items), np.float32)
    count = 0
    for user in range(len(users)):
        total = 0.0
        for entry in range(indptr[user], indptr[user + 1]):
            if items[entry] < len(offsets):
                value = (ratings[entry] - mean) / spread - offsets[items[entry]]
                if not np.isnan(value):
                    kept[count], rest[count] = items[entry], value
                    total += value
                    count += 1
        ends[user + 1] = count
        if count > ends[user]:
            users[user] = total / (count - ends[user] + ridge)
        for entry in range(ends[user], count):
            rest[entry] -= users[user]
    return users, ends, kept[:count], rest[:count]
