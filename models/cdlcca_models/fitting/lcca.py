"""Ridge L-CCA: Lu and Foster's (2014) alternating least squares, with a ridge on each covariance.

Maximises tr(AᵀXᵀYB) subject to Aᵀ(XᵀX + λI)A = Bᵀ(YᵀY + λI)B = I, for X and Y with centred columns.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cdlcca_models.arrays import Doubles, Matrix, Vector
from cdlcca_models.fitting.tall import add_scaled, dots, gram, turned
from cdlcca_models.memory import zeros

# Directions whose variance is below this share of the largest are float32 rounding, not data.
_RANK_CUTOFF = 1e-6
# A view's rows have a mean square norm of 1, so a covariance below this is no covariance.
_NOTHING = 1e-5


class Operand(Protocol):
    """All that the solver asks of a centred users × items matrix. Each is a sum over blocks of users."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def column_squares(self) -> Vector: ...

    def times(self, weights: Matrix) -> Matrix: ...

    def transpose_times(self, variates: Matrix) -> Matrix: ...


@dataclass(frozen=True)
class Canonical:
    """The solution, strongest component first, in the paper's terms."""

    source_weights: Matrix  # M·Wx
    target_weights: Matrix  # N·Wy
    correlations: Vector  # the diagonal of P
    source_variates: Matrix  # X·M·Wx


def solve(x: Operand, y: Operand, components: int, ridge: float, sweeps: int, seed: int) -> Canonical:
    """Finds up to `components` pairs: fewer, or none, where the data has a lower rank."""
    start = _random_start(x, min(components, *x.shape, *y.shape), seed)
    return refine(x, y, start, np.zeros((y.shape[1], 0), np.float32), ridge, sweeps)


def refine(x: Operand, y: Operand, a: Matrix, b: Matrix, ridge: float, sweeps: int) -> Canonical:
    """Goes on from the weights `a` and `b`."""
    source, target = _Side(x, a, ridge), _Side(y, b, ridge)
    for _ in range(sweeps):
        target.chase(source)
        source.chase(target)

    # The paper's small CCA. Between white bases, it is one SVD.
    between = source.whitener.T @ gram(source.variates, target.variates) @ target.whitener
    left, correlations, right = np.linalg.svd(between, full_matrices=False)
    kept = correlations > _NOTHING
    wx, wy = source.whitener @ left[:, kept], target.whitener @ right[kept].T
    variates = turned(source.variates, wx)
    signs = _signs(variates)
    variates *= signs
    weights = turned(source.weights, wx * signs), turned(target.weights, wy * signs)
    return Canonical(*weights, correlations[kept].astype(np.float32), variates)


class _Side:
    """One view's basis: variates = X · weights, and variates · whitener is white."""

    def __init__(self, operand: Operand, weights: Matrix, ridge: float) -> None:
        self._operand, self._ridge = operand, ridge
        self._jacobi = 1 / (operand.column_squares[:, None] + np.float32(ridge))
        self._settle(weights, operand.times(weights))

    def chase(self, other: "_Side") -> None:
        """Moves towards the ridge regression of the other's white basis on X, where the paper calls LING.

        First the best fit inside the present subspace, then one preconditioned gradient step.
        """
        miss = turned(other.variates, other.whitener)
        best = self.whitener @ self.whitener.T @ gram(self.variates, miss)
        weights, variates = turned(self.weights, best), turned(self.variates, best)
        del self.weights, self.variates
        add_scaled(miss, variates, np.float32(-1))
        gradient = self._operand.transpose_times(miss)
        del miss
        add_scaled(gradient, weights, np.float32(-self._ridge))
        direction = zeros(*gradient.shape)
        add_scaled(direction, gradient, self._jacobi)
        moved = self._operand.times(direction)
        curvature = dots(moved, moved) + self._ridge * dots(direction, direction)
        length = (dots(gradient, direction) / np.maximum(curvature, _NOTHING**4)).astype(np.float32)
        add_scaled(weights, direction, length)
        add_scaled(variates, moved, length)
        self._settle(weights, variates)

    def _settle(self, weights: Matrix, variates: Matrix) -> None:
        """The paper's QR step, under the ridge's inner product. Only its k × k factor is kept."""
        self.weights, self.variates = weights, variates
        self.whitener = _whitener(gram(variates, variates) + self._ridge * gram(weights, weights))


def _random_start(x: Operand, components: int, seed: int) -> Matrix:
    """Drawn for users, not items, so that it lies in X's row space whatever the order of the items."""
    noise = np.random.default_rng(seed).standard_normal((x.shape[0], components), np.float32)
    start = x.transpose_times(noise)
    return turned(start, _whitener(gram(start, start)))


def _whitener(covariance: Doubles) -> Doubles:
    """W with Wᵀ·covariance·W = I, less the directions that are not really there."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > max(variances.max(initial=0) * _RANK_CUTOFF, _NOTHING**2)
    whitener: Doubles = directions[:, kept] / np.sqrt(variances[kept])
    return whitener


def _signs(variates: Matrix) -> Vector:
    """An SVD leaves each sign open. Turn every variate so that its longer tail is the positive one."""
    return np.where(variates.max(0, initial=0) >= -variates.min(0, initial=0), 1, -1).astype(np.float32)
