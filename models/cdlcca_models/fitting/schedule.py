"""How many sweeps the solver makes, and on which users."""

import numpy as np

from cdlcca_models.arrays import Positions
from cdlcca_models.fitting import lcca
from cdlcca_models.fitting.operand import Centred
from cdlcca_models.memory import zeros
from cdlcca_models.settings import Settings

_WARM_SWEEPS = 2
_SAMPLE_ITEMS = 20_000


def solve(
    x: Centred, y: Centred, k: int, ridge: float, settings: Settings, start: lcca.Canonical | None = None
) -> lcca.Canonical:
    """`start` is a fit on nearly the same users.

    Large data shows its directions in a sample of users and the commonest items. The sweeps on everything
    start from those, and have only to refine them and to place the other items.
    """
    if start is not None and len(start.correlations) == k:  # a narrower start could not widen
        return lcca.refine(x, y, start.source_weights, start.target_weights, ridge, _WARM_SWEEPS)
    users = sample_users(x.shape[0], max(x.size, y.size), settings)
    if users is None:
        return lcca.solve(x, y, k, ridge, settings.sweeps, settings.seed)

    (small_x, x_items), (small_y, y_items) = (each.sample(users, _SAMPLE_ITEMS) for each in (x, y))
    rough = lcca.solve(small_x, small_y, k, ridge, settings.sweeps, settings.seed)
    source, target = (zeros(each.shape[1], len(rough.correlations)) for each in (x, y))
    source[x_items], target[y_items] = rough.source_weights, rough.target_weights
    return lcca.refine(x, y, source, target, ridge, settings.final_sweeps)


def sample_users(users: int, ratings: int, settings: Settings) -> Positions | None:
    """None where a sample would save little."""
    if ratings <= 2 * settings.sample_ratings:
        return None
    count = -(-users * settings.sample_ratings // ratings)
    return np.sort(np.random.default_rng(settings.seed).choice(users, count, replace=False))
