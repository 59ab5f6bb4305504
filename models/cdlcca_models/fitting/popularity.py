"""What the target's ratings say by themselves of which items get picked."""

from collections.abc import Sequence

import numpy as np

from cdlcca_models.arrays import Matrix, Positions
from cdlcca_models.fitting.domain import Domain
from cdlcca_models.rows import Rows
from cdlcca_models.settings import Settings


def picks(target: Domain, users: Positions, settings: Settings) -> Rows:
    """Y for the decoder and the prior. Its rows sum to about 1, so a score reads as a chance."""
    power, rows = settings.decoder_user_power, target.ratings.take(users)
    mass = (rows.sizes ** (1 - power)).mean() if len(users) else 1
    weights = np.full(target.width, 1 / mass, np.float32)
    return target.interest(settings.decoder_liking, power, 0, weights).weigh(rows)[0]


def fit_priors(sources: Sequence[Domain], target: Domain, settings: Settings) -> Matrix:
    """What is known before any rating, as columns between which held-out users choose.

    The shared users' mean row of Y, the same walked, the same leaning to well-liked items, and everyone's.
    """
    users = np.flatnonzero(target.active)
    shared = np.any([source.active[users] for source in sources], axis=0)
    groups = np.ones((len(users), 2), np.float32)
    if shared.any():
        groups[:, 0] = shared
    entries = picks(target, users, settings)
    mass = (entries.sizes ** (1 - settings.decoder_user_power)).astype(np.float32)
    plain, everyone = np.hsplit(
        entries.transpose_times(groups * mass.mean() / (mass @ groups), target.width), 2
    )
    return np.hstack([plain, walk(target, plain), plain * np.exp(target.item_offsets)[:, None], everyone])


def walk(target: Domain, scores: Matrix) -> Matrix:
    """One random step from item to user to item, so that users who are not shared count too."""
    links = target.ratings.with_values(np.ones_like(target.ratings.values))
    by_user = links.times(np.divide(scores, np.maximum(target.raters, 1)[:, None]))
    by_user /= np.maximum(links.sizes, 1).astype(np.float32)[:, None]
    return links.transpose_times(by_user, target.width)


def tilt(target: Domain, settings: Settings) -> Matrix:
    """A popular item's decoder row is long just for its popularity, which the prior has counted already."""
    raters = np.maximum(target.raters, 1)
    factors: Matrix = (raters / np.average(raters, weights=raters))[:, None] ** np.float32(-settings.tilt)
    return factors
