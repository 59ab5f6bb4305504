"""Short stand-ins for users' vectors and items' rows, whose product bounds the true one from above.

Both are split into their coordinates on a few shared axes and a remainder. The product of two remainders is
at most that of their lengths, so each length serves as one more coordinate. One small matrix product then
rules out nearly every item for a whole run of users.
"""

from typing import NamedTuple, Self

import numpy as np

from cdlcca_models.kernels.arrays import Matrix, Vector
from cdlcca_models.kernels.scan import ROUNDING

# Where scans go deep, many scores are close to the best, and only more axes can tell them apart.
_AXES, _MORE_AXES, _DEEP = 23, 63, 30_000
_CHUNK = 1024  # rows, which stay in the cache
_SAMPLE = 256  # of the users, and of the items


class Sketch(NamedTuple):
    """`vectors @ rows.T` is nowhere below the same product of the whole vectors and rows."""

    vectors: Matrix
    rows: Matrix

    @classmethod
    def of(cls, vectors: Matrix, rows: Matrix) -> Self:
        """Returns the sketch of users' `vectors` and items' `rows`, on the axes that suit them both."""
        users, items = (each[:: -(-len(each) // _SAMPLE)].astype(float) for each in (vectors, rows))
        # Terms have units of their own. The bound is closest where a column is as large on both sides.
        balance = np.sqrt(_sizes(items) / _sizes(users)).astype(np.float32)
        both = np.vstack([users * balance / len(users) ** 0.5, items / balance / len(items) ** 0.5])
        count = _AXES if len(rows) < _DEEP else _MORE_AXES
        axes = np.linalg.eigh(both.T @ both)[1][:, -count:].astype(np.float32)
        return cls(_shortened(vectors, balance, axes), _shortened(rows, 1 / balance, axes))


def _sizes(sample: Matrix) -> Vector:
    """Each column's root mean square. One that is all zeros in the sample need not be so outside it."""
    sizes = np.sqrt(np.square(sample).mean(0))
    floored: Vector = np.maximum(sizes, 1e-6 * (sizes.max() or 1))
    return floored


def _shortened(whole: Matrix, scales: Vector, axes: Matrix) -> Matrix:
    short = np.empty((len(whole), axes.shape[1] + 1), np.float32)
    for first in range(0, len(whole), _CHUNK):
        scaled, into = whole[first : first + _CHUNK] * scales, short[first : first + _CHUNK]
        coordinates = into[:, :-1] = scaled @ axes
        total, kept = (np.vecdot(each, each) for each in (scaled, coordinates))
        into[:, -1] = np.sqrt(np.maximum(total - kept, 0) + ROUNDING * total)
    return short
