"""A weighted rating matrix as the solver sees it."""

from dataclasses import replace

import numpy as np

from cdlcca_models.arrays import Matrix, Vector
from cdlcca_models.composite import Encoder
from cdlcca_models.fitting.columns import column_sums
from cdlcca_models.rows import Rows
from cdlcca_models.views import View


class Centred:
    """X − 1μᵀ, kept sparse, and scaled to rows of mean square norm 1 so that one ridge suits any data."""

    def __init__(self, view: View, ratings: Rows) -> None:
        users, width = len(ratings), len(view.item_weights)
        self._entries = view.weigh(ratings)[0]
        sums, squares = column_sums(self._entries, width)
        scale = np.float32(np.sqrt(users / squares.sum()) if squares.any() else 1)
        np.multiply(self._entries.values, scale, out=self._entries.values)
        self._view = replace(view, item_weights=view.item_weights * scale)
        self._mean: Vector = (sums * scale / max(users, 1)).astype(np.float32)
        self.column_squares: Vector = (squares * scale**2).astype(np.float32)
        self.shape = users, width

    def times(self, weights: Matrix) -> Matrix:
        product = self._entries.times(weights)
        product -= self._mean @ weights
        return product

    def transpose_times(self, variates: Matrix) -> Matrix:
        centred = variates - variates.sum(0, np.float64).astype(np.float32) / max(len(variates), 1)
        return self._entries.transpose_times(centred, self.shape[1])

    def encoder(self, weights: Matrix) -> Encoder:
        """What takes any user's ratings through this same scaling and centring, and then `weights`."""
        return Encoder(self._view, np.ascontiguousarray(weights), self._mean @ weights)
