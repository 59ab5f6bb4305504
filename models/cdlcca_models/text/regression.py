"""Predicts an item's row of the dense terms from its text, by ridge regression on the rated items."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Matrix, MatrixOut, Vector, VectorOut
from cdlcca_models.kernels.columns import column_sums
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.linalg import dots, gram
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_items
from cdlcca_models.ranking.index import ItemIndex

_MOST_ITEMS, _MOST_TOKENS = 40_000, 50_000
_RANK = 64
_RIDGE, _STEPS = 2.0, 10
# A row grows with its item's raters. This power of their number is predicted apart, as a logarithm, so that
# a few hits do not decide every token's row.
_POPULARITY_POWER = 0.7
_COLUMNS = 64  # They are solved so many at a time, which keeps the work in the cache.
_TINY = 1e-30


@dataclass(frozen=True)
class RowRegression:
    """row = exp(x · popularity) · (x · coefficients + intercept) · basis, for an item with the vector x.

    A row is kept as its coordinates in the basis, which take a third of the room or less. The first
    coordinate is the prior.

    Attributes:
        coefficients: The commonest tokens × the coordinates, and then a column for popularity.
        intercept: The coordinates of an item whose text says nothing.
        basis: The coordinates × the dense terms' columns.
        ceiling: The most that x · popularity may be: no item is forecast to beat the most rated one.
    """

    coefficients: Matrix
    intercept: Vector
    basis: Matrix
    ceiling: float

    @classmethod
    def fit(cls, index: ItemIndex, items: Codes, raters: Vector, vectors: Rows) -> Self:
        """Fits the regression.

        Args:
            index: The rated items' rows.
            items: Those of them that have text. With none, every prediction is the mean row.
            raters: The number of raters of each item, by its code.
            vectors: The vectors of the `items`.
        """
        if not len(items):
            items, vectors = index.order, Rows.empty(len(index.order))
        sample = np.arange(0, len(items), -(-len(items) // _MOST_ITEMS))
        items, vectors = items[sample], vectors.take(sample)
        vectors = vectors.where(vectors.items < _MOST_TOKENS)
        logs = np.log(np.maximum(raters[items], 1))
        logs = _POPULARITY_POWER * (logs - logs.mean())
        targets = np.column_stack([index.decoder[index.places[items]] * np.exp(-logs)[:, None], logs])

        # An item with more raters has a surer row.
        roots = np.maximum(raters[items], 1) ** np.float32(0.25)
        roots /= np.sqrt(np.mean(roots**2))
        means = np.average(targets, 0, roots**2).astype(np.float32)
        weighted = vectors.with_values(vectors.values * roots.repeat(vectors.sizes))
        coefficients = _ridge(weighted, (targets - means) * roots[:, None])

        reduction, basis = _principal_axes(vectors.matmul(coefficients[:, :-1]) + means[:-1], index)
        reduced = np.column_stack([coefficients[:, :-1] @ reduction, coefficients[:, -1]])
        return cls(reduced, means[:-1] @ reduction, basis, float(logs.max()))

    def coordinates(self, vectors: Rows) -> Matrix:
        """Returns the predicted rows, in the basis, of items with these `vectors`."""
        products = vectors.matmul(self.coefficients)
        found: Matrix = products[:, :-1] + self.intercept
        found *= np.exp(np.minimum(products[:, -1:], self.ceiling))
        np.maximum(found[:, 0], 0, out=found[:, 0])
        return found


def _ridge(vectors: Rows, targets: Matrix) -> Matrix:
    """Solves (XᵀX + λI) · W = Xᵀ · targets by conjugate gradients, with a diagonal preconditioner."""
    width = int(vectors.items.max(initial=0)) + 1
    inverse = (1 / (column_sums(vectors, width)[1] + _RIDGE)).astype(np.float32)

    def solve(first: int) -> Matrix:
        residual = vectors.transpose_matmul(targets[:, first : first + _COLUMNS], width)
        solution, direction = np.zeros_like(residual), residual * inverse[:, None]
        sizes = dots(residual, direction).astype(np.float32)
        for _ in range(_STEPS):
            image = vectors.transpose_matmul(vectors.matmul(direction), width)
            _descend(solution, residual, direction, image, inverse, sizes)
        return solution

    return np.hstack(over_items(solve, range(0, targets.shape[1], _COLUMNS)))


@kernel
def _descend(
    solution: MatrixOut,
    residual: MatrixOut,
    direction: MatrixOut,
    image: MatrixOut,  # XᵀX · direction
    inverse: Vector,  # of the diagonal
    sizes: VectorOut,  # for each column, residual · preconditioned residual
) -> None:
    """One step of conjugate gradients for each column, in place."""
    tokens, columns = solution.shape
    curvatures, after = np.full(columns, _TINY), np.zeros(columns)
    for token in range(tokens):
        for column in range(columns):
            image[token, column] += np.float32(_RIDGE) * direction[token, column]
            curvatures[column] += direction[token, column] * image[token, column]
    factors = np.empty(columns, np.float32)
    for column in range(columns):
        factors[column] = sizes[column] / curvatures[column]
    for token in range(tokens):
        for column in range(columns):
            residual[token, column] -= factors[column] * image[token, column]
            after[column] += residual[token, column] ** 2 * inverse[token]
        for column in range(columns):
            solution[token, column] += factors[column] * direction[token, column]
    for column in range(columns):
        factors[column], sizes[column] = after[column] / max(sizes[column], _TINY), after[column]
    for token in range(tokens):
        for column in range(columns):
            direction[token, column] *= factors[column]
            direction[token, column] += residual[token, column] * inverse[token]


def _principal_axes(rows: Matrix, index: ItemIndex) -> tuple[Matrix, Matrix]:
    """The matrices to the basis and back. The prior keeps its own axis, and each map has an equal say."""
    moments = gram(rows[:, 1:], rows[:, 1:])
    scales = np.ones(len(moments))
    for first, stop in pairwise(index.edges[1:] - 1):
        scales[first:stop] = np.sqrt(moments.diagonal()[first:stop].sum()) or 1
    axes = np.linalg.eigh(moments / np.outer(scales, scales))[1][:, ::-1][:, : _RANK - 1]
    reduction = np.zeros((rows.shape[1], 1 + axes.shape[1]), np.float32)
    basis = reduction.T.copy()
    reduction[0, 0] = basis[0, 0] = 1
    reduction[1:, 1:], basis[1:, 1:] = axes / scales[:, None], axes.T * scales
    return reduction, basis
