"""Ridge L-CCA: Lu and Foster's (2014) alternating least squares, with a ridge on each covariance.

Maximises tr(AᵀXᵀYB) subject to Aᵀ(XᵀX + λI)A = Bᵀ(YᵀY + λI)B = I, for X and Y with centred columns.
Weights have a row for each item, and are here. Variates have one for each user, and stay in their blocks.
"""

from dataclasses import dataclass
from operator import imul

import numpy as np

from cdlcca_models.cca.operand import Centred
from cdlcca_models.kernels.arrays import Doubles, Matrix, Vector
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.linalg import add_scaled, dots, gram, matmul, rotate
from cdlcca_models.kernels.memory import zeros
from cdlcca_models.kernels.threads import over_runs

# Directions whose variance is below this share of the largest are float32 rounding, not data.
_RANK_CUTOFF = 1e-6
# A view's rows have a mean square norm of 1, so a covariance below this is no covariance.
_NOTHING = 1e-5
# The other side will move the same way next, so a step goes past its own best point. Any factor below 2 is
# still a step downhill, and this one about halves the sweeps.
_OVER_RELAXATION = 1.5


@dataclass(frozen=True)
class Canonical:
    """The solution of a CCA in the paper's terms, with the strongest component first."""

    source_weights: Matrix  # M·Wx
    target_weights: Matrix  # N·Wy
    correlations: Vector  # the diagonal of P
    source_variates: Blocks[Matrix]  # X·M·Wx


def solve(x: Centred, y: Centred, components: int, ridge: float, sweeps: int, seed: int) -> Canonical:
    """Finds the canonical pairs of two views, from a random start.

    Args:
        x: The source's view.
        y: The target's view, of the same users.
        components: The most pairs to find. Data of a lower rank gives fewer, or none.
        ridge: The ridge λ on each covariance.
        sweeps: How many times to update both sides.
        seed: Draws the start.

    Returns:
        The weights, the correlations and the source's variates.
    """
    start = _random_start(x, min(components, *x.shape, *y.shape), seed)
    return refine(x, y, start, zeros(y.shape[1], start.shape[1]), ridge, sweeps)


def refine(x: Centred, y: Centred, a: Matrix, b: Matrix, ridge: float, sweeps: int) -> Canonical:
    """Finds the canonical pairs of two views, starting from given weights, which it overwrites.

    Args:
        x: The source's view.
        y: The target's view, of the same users.
        a: The source's starting weights, as items × components.
        b: The target's starting weights, with as many columns. They may be zeros.
        ridge: The ridge λ on each covariance.
        sweeps: How many times to update both sides.

    Returns:
        The weights, the correlations and the source's variates.
    """
    source, target = _Side(x, a, ridge), _Side(y, b, ridge)
    overlap = source.variates.sum(gram, target.variates)
    for _ in range(sweeps):
        overlap = source.als_step(target, target.als_step(source, overlap))

    # The paper's small CCA. Between white bases, it is one SVD.
    between = source.whitener.T @ overlap @ target.whitener
    left, correlations, right = np.linalg.svd(between)
    wx, wy = source.whitener @ left, target.whitener @ right.T
    source.variates.change(rotate, wx)
    signs = _signs(source.variates)
    source.variates.change(imul, signs)
    rotate(a, wx * signs)
    rotate(b, wy * signs)
    count = int(np.count_nonzero(correlations > _NOTHING))
    variates = source.variates.map(_first, count)
    return Canonical(_first(a, count), _first(b, count), correlations[:count].astype(np.float32), variates)


class _Side:
    """One view's basis: variates = X · weights, and variates · whitener is white."""

    def __init__(self, operand: Centred, weights: Matrix, ridge: float) -> None:
        self._operand, self._ridge = operand, ridge
        self._jacobi = 1 / (operand.column_squares[:, None] + np.float32(ridge))
        self.weights, self.variates = weights, operand.matmul(weights)
        self._whiten(self.variates.sum(gram, self.variates))

    def als_step(self, other: "_Side", overlap: Doubles) -> Doubles:
        """Moves towards the ridge regression of the other's white basis on X, where the paper calls LING.

        First the best fit inside the present subspace, then one preconditioned gradient step. `overlap` is
        the other's variatesᵀ · this side's, and the result is this side's new variatesᵀ · the other's.
        """
        best = self.whitener @ self.whitener.T @ overlap.T @ other.whitener
        rotate(self.weights, best)
        self.variates.change(rotate, best)
        direction = self._operand.transpose_matmul(other.variates.map(_miss, other.whitener, self.variates))
        slope, size = self._precondition(direction)
        moved = self._operand.matmul(direction)
        curvature = moved.sum(dots, moved) + self._ridge * size
        length = (_OVER_RELAXATION * slope / np.maximum(curvature, _NOTHING**4)).astype(np.float32)
        add_scaled(self.weights, direction, length)
        self.variates.change(add_scaled, moved, length)
        squares, overlap = self.variates.sum(_grams, other.variates)
        self._whiten(squares)
        return overlap

    def _precondition(self, product: Matrix) -> Doubles:
        """Turns Xᵀ · miss into the step's direction, and gives gradient · direction and direction²."""

        def part(run: slice) -> tuple[Vector, Vector]:
            gradient = product[run] - np.float32(self._ridge) * self.weights[run]
            direction = np.multiply(gradient, self._jacobi[run], out=product[run])
            return np.einsum("ij,ij->j", gradient, direction), np.einsum("ij,ij->j", direction, direction)

        sums: Doubles = np.sum(over_runs(part, *product.shape), axis=0, dtype=np.float64)
        return sums

    def _whiten(self, squares: Doubles) -> None:
        """The paper's QR step, under the ridge's inner product. Only its k × k factor is kept."""
        self.whitener = _whitener(squares + self._ridge * gram(self.weights, self.weights))


def _first(matrix: Matrix, count: int) -> Matrix:
    return np.ascontiguousarray(matrix[:, :count])


def _miss(variates: Matrix, whitener: Doubles, fitted: Matrix) -> Matrix:
    miss, narrow = zeros(*fitted.shape), whitener.astype(np.float32)
    over_runs(lambda run: np.subtract(variates[run] @ narrow, fitted[run], miss[run]), len(miss), narrow.size)
    return miss


def _grams(variates: Matrix, others: Matrix) -> tuple[Doubles, Doubles]:
    return gram(variates, variates), gram(variates, others)


def _random_start(x: Centred, components: int, seed: int) -> Matrix:
    """Drawn for users, not items, so that it lies in X's row space whatever the order of the items."""
    start = x.transpose_matmul(x.random_variates(components, seed))
    return matmul(start, _whitener(gram(start, start)))


def _whitener(covariance: Doubles) -> Doubles:
    """W with Wᵀ·covariance·W = I, but with zeros for the directions that are not really there."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > max(variances.max(initial=0) * _RANK_CUTOFF, _NOTHING**2)
    whitener: Doubles = directions / np.sqrt(np.where(kept, variances, np.inf))
    return whitener


def _signs(variates: Blocks[Matrix]) -> Vector:
    """An SVD leaves each sign open. Turn every variate so that its longer tail is the positive one."""
    positive, negative = np.max(variates.collect(_tails), axis=0)
    return np.where(positive >= negative, 1, -1).astype(np.float32)


def _tails(variates: Matrix) -> Matrix:
    def part(run: slice) -> tuple[Vector, Vector]:
        return variates[run].max(0, initial=0), -variates[run].min(0, initial=0)

    longest: Matrix = np.max(over_runs(part, *variates.shape), axis=0)
    return longest
