"""A weighted rating matrix as the solver sees it."""

from dataclasses import replace

import numpy as np

from cdlcca_models.arrays import NO_ITEM, Matrix, Positions, Vector
from cdlcca_models.composite import Encoder
from cdlcca_models.fitting.columns import column_counts, column_sums
from cdlcca_models.fitting.tall import add_scaled, gram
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
        self.shape, self.size = (users, width), len(ratings.items)

    def times(self, weights: Matrix) -> Matrix:
        product = self._entries.times(weights)
        product -= self._mean @ weights
        return product

    def transpose_times(self, variates: Matrix) -> Matrix:
        product = self._entries.transpose_times(variates, self.shape[1])
        sums = gram(np.ones((len(variates), 1), np.float32), variates).astype(np.float32)
        add_scaled(product, np.broadcast_to(sums, product.shape), -self._mean[:, None])
        return product

    def sample(self, users: Positions, most_items: int) -> tuple["Centred", Positions]:
        """Those users' entries for their commonest items, and which items those are."""
        rows, width = self._entries.take(users), self.shape[1]
        items = np.sort(np.argsort(-column_counts(rows, width), kind="stable")[:most_items])
        codes = np.full(width, NO_ITEM, np.int32)
        codes[items] = np.arange(len(items))
        recoded = Rows(rows.indptr, codes[rows.items], rows.values)
        unchanged = View(0.0, 1.0, 0.0, 0.0, 0.0, np.ones(len(items), np.float32))
        return Centred(unchanged, recoded.where(recoded.items != NO_ITEM)), items

    def encoder(self, weights: Matrix) -> Encoder:
        """What takes any user's ratings through this same scaling and centring, and then `weights`."""
        return Encoder(self._view, np.ascontiguousarray(weights), self._mean @ weights)
