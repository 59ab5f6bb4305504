"""The target's ratings as picks, which is how every decoder counts them."""

import numpy as np

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Matrix
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.settings import FitSettings


def picks(target: DomainData, rows: Blocks[Rows], settings: FitSettings) -> Blocks[Rows]:
    """Returns Y for a decoder, from some `rows` of the `target`.

    A row sums to about 1, so a score is a chance.
    """
    power = settings.decoder_user_power
    users, mass = rows.sum(_mass, power)
    return rows.map(target.weighting(settings.decoder_liking, power, 0, users / mass if users else 1).entries)


def walk(target: DomainData, scores: Matrix) -> Matrix:
    """Returns the items' `scores` after a random-walk step from item to user to item in the `target`."""
    return target.ratings.sum(_through_users, np.divide(scores, np.maximum(target.raters, 1)[:, None]))


def tilt(target: DomainData, settings: FitSettings) -> Matrix:
    """Returns a factor for each of the `target`'s decoder rows, which damps popular items.

    The prior has counted their popularity already. `settings.tilt` is the power.
    """
    raters = np.maximum(target.raters, 1)
    factors: Matrix = (raters / np.average(raters, weights=raters))[:, None] ** np.float32(-settings.tilt)
    return factors


def _mass(rows: Rows, power: float) -> tuple[int, float]:
    return len(rows), float((rows.sizes ** (1 - power)).sum())


def _through_users(ratings: Rows, shares: Matrix) -> Matrix:
    links = ratings.with_values(np.ones_like(ratings.values))
    by_user = links.matmul(shares)
    by_user /= np.maximum(links.sizes, 1).astype(np.float32)[:, None]
    return links.transpose_matmul(by_user, len(shares))
