"""What a team would run instead. Each peer is fitted anew for every test, on both domains in one matrix."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits


class Matrix:
    """A test's known ratings as users × (the target's items, and then the source's)."""

    def __init__(self, test):
        self._rows = pd.concat([test.target, test.source])
        users, names = pd.factorize(self._rows.user)
        targets, self.items = pd.factorize(test.target.item)
        self._places = users, np.r_[targets, len(self.items) + pd.factorize(test.source.item)[0]]
        self._names, self.tested = test.users, names.get_indexer(test.users)
        # A peer knows the ratings too: the highest counts for 1, and the lowest for less.
        each = (
            d.rating / d.rating.max() if "rating" in d else np.ones(len(d))
            for d in (test.target, test.source)
        )
        self._values = np.maximum(np.concatenate(list(each)), 0.1)

    def weights(self, half_life=None):
        """With a `half_life` in days, a rating's weight halves that often as it ages."""
        ages = (self._rows.timestamp.max() - self._rows.timestamp) / 86_400 / half_life if half_life else 0
        values = self._values * np.exp2(-np.minimum(ages, 60))
        return sparse.csr_matrix((np.asarray(values, np.float32), self._places))

    def lists(self, scores):
        """The tested users' top tens, from their `scores` of every column."""
        width = len(self.items)
        scores = np.broadcast_to(scores[..., :width], (len(self.tested), width)).copy()
        scores[self.weights()[self.tested, :width].nonzero()] = -np.inf
        best = np.argpartition(-scores, min(10, width - 1))[:, :10]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
        users, places = np.indices(best.shape).reshape(2, -1)
        return pd.DataFrame(
            {"user": self._names[users], "rank": places + 1, "item": self.items[best.ravel()]}
        )


def trending(matrix, half_life=None):
    return np.asarray(matrix.weights(half_life).sum(0))[0]


def als(matrix, confidence, ridge, half_life=None):
    weights = matrix.weights(half_life)
    weights.data = 1 + confidence * weights.data / weights.data.mean()
    with threadpool_limits(1, "blas"):  # It has threads of its own.
        model = AlternatingLeastSquares(32 if half_life else 64, ridge, iterations=10, random_state=0)
        model.fit(weights, show_progress=False)
    return model.user_factors[matrix.tested] @ model.item_factors[: len(matrix.items)].T


def ease(matrix, ridge):
    """Steck (2019): X − X·P / diag(P), with P = (XᵀX + λI)⁻¹. The inverse is taken on X's shorter side."""
    x = matrix.weights()
    by_users = x.shape[0] < x.shape[1]
    gram = (x @ x.T if by_users else x.T @ x).toarray()
    gram[np.diag_indices_from(gram)] += ridge
    inverse = linalg.inv(gram, overwrite_a=True, assume_a="pos")
    if not by_users:
        return -(x[matrix.tested] @ inverse) / inverse.diagonal()
    target = x[:, : len(matrix.items)]
    solved = (target.T @ inverse).T  # This is X·P, by the push-through identity.
    return -solved[matrix.tested] * ridge / (1 - np.asarray(target.multiply(solved).sum(0)))


ON_USERS = {
    "popularity": [trending],
    "ALS": [partial(als, confidence=c, ridge=r) for c, r in product((2, 8), (30, 100, 300))],
    "EASE": [partial(ease, ridge=ridge) for ridge in (30, 100, 300, 1000)],
}
ON_TIME = {
    "popularity": [trending],
    "trending": [partial(trending, half_life=days) for days in (0.25, 0.5, 1, 2, 4, 8, 16, 64)],
    "decayed ALS": [partial(als, confidence=8, ridge=80, half_life=days) for days in (2, 8, 32)],
}
