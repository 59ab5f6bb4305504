"""A weighted rating matrix as the solver sees it."""

from dataclasses import replace
from operator import isub

import numpy as np

from cdlcca_models.cca.composite import Encoder
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Doubles, Matrix, Vector
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.columns import column_sums
from cdlcca_models.kernels.rng import noise
from cdlcca_models.kernels.rows import Rows


class Centred:
    """The centred matrix X − 1μᵀ of some `ratings` under a `weighting`, which is kept sparse.

    Its rows are scaled to a mean square norm of 1, so that one ridge suits any data.
    """

    def __init__(self, weighting: Weighting, ratings: Blocks[Rows]) -> None:
        width = len(weighting.item_weights)
        self.entries = ratings.map(weighting.entries)
        users, self.size, sums, squares = self.entries.sum(_totals, width)
        scale = np.float32(np.sqrt(users / squares.sum()) if squares.any() else 1)
        self.entries.change(_rescale, scale)
        self._weighting = replace(weighting, item_weights=weighting.item_weights * scale)
        self.mean: Vector = (sums * scale / max(users, 1)).astype(np.float32)
        self.column_squares: Vector = (squares * scale**2).astype(np.float32)
        self.shape, self.scale = (users, width), float(scale)

    def matmul(self, weights: Matrix) -> Blocks[Matrix]:
        """Returns the centred matrix times `weights`, with a row for each user."""
        return self.entries.map(self.encoder(weights).project)

    def transpose_matmul(self, variates: Blocks[Matrix]) -> Matrix:
        """Returns the centred matrix's transpose times `variates`, with a row for each item.

        Each column of the variates must add up to zero, so that the centring contributes nothing.
        """
        return self.entries.sum(Rows.transpose_matmul, variates, self.shape[1])

    def random_variates(self, columns: int, seed: int) -> Blocks[Matrix]:
        """Returns so many centred `columns` of normal numbers for each user, drawn from `seed`."""
        variates = self.entries.spans().map(noise, columns, seed)
        variates.change(isub, variates.sum(np.sum, 0, np.float64) / max(self.shape[0], 1))
        return variates

    def encoder(self, weights: Matrix) -> Encoder:
        """Returns the encoder that scales and centres any user's ratings alike, then applies `weights`."""
        return Encoder(self._weighting, np.ascontiguousarray(weights), self.mean @ weights)


def _totals(entries: Rows, width: int) -> tuple[int, int, Doubles, Doubles]:
    return len(entries), len(entries.items), *column_sums(entries, width)


def _rescale(entries: Rows, scale: float) -> None:
    np.multiply(entries.values, scale, out=entries.values)
