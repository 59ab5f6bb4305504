"""Matrix factorisation of residuals, by alternating least squares."""

import numpy as np

from cdlcca_models.data.sampling import Sample, sample_users
from cdlcca_models.kernels.arrays import Matrix, Vector
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.columns import transposed
from cdlcca_models.kernels.regression import normal_equations, regress, solve_each
from cdlcca_models.kernels.rng import noise
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.settings import FitSettings

_START_SPREAD = 0.3


def fit_factors(by_user: Blocks[Rows], by_item: Blocks[Rows], width: int, settings: FitSettings) -> Matrix:
    """Fits the items' factors. If the residuals are many, it starts on a sample of the users.

    Args:
        by_user: The residuals, with a row for each user.
        by_item: Each block of those, transposed.
        width: The number of items.
        settings: The number of factors, their ridge, and the sweeps.

    Returns:
        The factors, as items × factors.
    """
    ridges = np.full(settings.factors, settings.factor_ridge, np.float32)
    users = sample_users(by_user.sum(len), by_user.sum(Rows.count_entries), settings)
    if users is None:
        factors = _from_scratch(by_user, by_item, ridges, settings)
    else:
        sample = Sample(by_user, width, users)
        by_its_items = sample.entries.map(transposed, sample.width)
        factors = sample.widened(_from_scratch(sample.entries, by_its_items, ridges, settings))
    for _ in range(settings.final_sweeps):
        factors = _sweep(by_user, by_item, factors, ridges)
    return factors


def _from_scratch(
    by_user: Blocks[Rows], by_item: Blocks[Rows], ridges: Vector, settings: FitSettings
) -> Matrix:
    tastes = by_user.spans().map(_random_tastes, len(ridges), settings.seed)
    factors = solve_each(by_item.sum(normal_equations, tastes), ridges)
    for _ in range(settings.sweeps):
        factors = _sweep(by_user, by_item, factors, ridges)
    return factors


def _random_tastes(span: range, columns: int, seed: int) -> Matrix:
    return noise(span, columns, seed) * np.float32(_START_SPREAD)


def _sweep(by_user: Blocks[Rows], by_item: Blocks[Rows], factors: Matrix, ridges: Vector) -> Matrix:
    return solve_each(by_item.sum(normal_equations, by_user.map(regress, factors, ridges)), ridges)
