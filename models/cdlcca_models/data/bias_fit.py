"""Fits the baseline of a domain's ratings: their mean and spread, and the items' and users' biases."""

import numpy as np

from cdlcca_models.data.bias import BiasModel
from cdlcca_models.kernels.arrays import Doubles, Positions, Vector
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.columns import column_counts, column_sums
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows

_PASSES = 3
_RIDGE_LIMITS = 1.0, 30.0


def moments(ratings: Blocks[Rows], user_limit: int) -> tuple[float, float] | None:
    """Returns the mean and the spread of any `ratings` with a value.

    No user counts for more than `user_limit`.
    """
    count, total, squares = ratings.sum(_powers, user_limit).tolist()
    if not count:
        return None
    mean, square = total / count, squares / count
    return mean, (square - mean**2) ** 0.5 if square > mean**2 * (1 + 1e-6) else 1.0


def fit_biases(ratings: Blocks[Rows], width: int, mean: float, spread: float) -> BiasModel:
    """Fits the items' biases by alternating ridge regressions, with ridges from the data's variances.

    Args:
        ratings: The domain's ratings.
        width: Its number of items.
        mean: The mean rating.
        spread: The ratings' standard deviation.

    Returns:
        The bias model.
    """
    rated = ratings.map(Rows.rated)
    counts = rated.sum(column_counts, width)
    biases = BiasModel(mean, spread, np.zeros(width, np.float32), user_ridge=8.0)
    for _ in range(_PASSES):
        sums, squares, freedom, between_users = rated.sum(_residual_sums, biases)
        noise = squares / max(freedom, 1)
        sums += counts * biases.items
        items = sums / (counts + _ridge(_between(sums, counts), noise))
        biases = BiasModel(mean, spread, items.astype(np.float32), _ridge(between_users, noise))
    return biases


def _powers(ratings: Rows, user_limit: int) -> Doubles:
    rated = ratings.rated()
    totals = _power_sums(rated.values)
    for user in np.flatnonzero(rated.sizes > user_limit):
        theirs = rated.values[rated.indptr[user] : rated.indptr[user + 1]]
        totals -= _power_sums(theirs) * (1 - user_limit / len(theirs))
    return totals


@kernel
def _power_sums(values: Vector) -> Doubles:
    total = squares = 0.0
    for place in range(len(values)):
        total += values[place]
        squares += np.float64(values[place]) ** 2
    return np.array([len(values), total, squares])


def _residual_sums(rated: Rows, biases: BiasModel) -> tuple[Doubles, float, float, Doubles]:
    (users, rest), sizes = biases.split(rated), rated.sizes
    sums, squares = column_sums(rest, len(biases.items))
    freedom = len(rest.items) - np.count_nonzero(sizes) / 2
    return sums, float(squares.sum()), float(freedom), _between(users * (sizes + biases.user_ridge), sizes)


def _between(sums: np.ndarray, counts: Positions) -> Doubles:
    """Weighted sums over groups: of their squared means, of the share of noise in those, and of 1."""
    sums, counts = sums[counts > 0], counts[counts > 0]
    weights = counts / (counts + 5.0)
    return np.array([weights @ (sums / counts) ** 2, weights @ (1 / counts), weights.sum()])


def _ridge(between: Doubles, noise: float) -> float:
    """noise / the variance of the groups' true means, which is what their means show beyond noise."""
    squares, noisiness, weight = between
    variance = (squares - noise * noisiness) / max(weight, 1)
    return float(np.clip(noise / variance, *_RIDGE_LIMITS)) if variance > 0 else _RIDGE_LIMITS[1]
