"""What the target's ratings say by themselves of which items get picked."""

from collections.abc import Sequence

import numpy as np

from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Doubles, Matrix
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.settings import FitSettings


def picks(target: DomainData, rows: Blocks[Rows], settings: FitSettings) -> Blocks[Rows]:
    """Y for the decoder. Its rows sum to about 1, so a score reads as a chance."""
    power = settings.decoder_user_power
    users, mass = rows.sum(_mass, power)
    return rows.map(target.interest(settings.decoder_liking, power, 0, users / mass if users else 1).entries)


def fit_priors(sources: Sequence[DomainData], target: DomainData, settings: FitSettings) -> Matrix:
    """What is known before any rating, as columns between which held-out users choose.

    The shared users' mean row of Y, the same walked, the same leaning to well-liked items, and everyone's.
    """
    view = target.interest(settings.decoder_liking, settings.decoder_user_power, 0)
    sums, masses = target.ratings.sum(_group_sums, view, *(source.ratings for source in sources))
    groups = [0 if masses[0] else 1, 1]
    plain, everyone = np.hsplit((sums[:, groups] / masses[groups]).astype(np.float32), 2)
    return np.hstack([plain, walk(target, plain), plain * np.exp(target.item_offsets)[:, None], everyone])


def walk(target: DomainData, scores: Matrix) -> Matrix:
    """One random step from item to user to item, so that users who are not shared count too."""
    return target.ratings.sum(_through_users, np.divide(scores, np.maximum(target.raters, 1)[:, None]))


def tilt(target: DomainData, settings: FitSettings) -> Matrix:
    """A popular item's decoder row is long just for its popularity, which the prior has counted already."""
    raters = np.maximum(target.raters, 1)
    factors: Matrix = (raters / np.average(raters, weights=raters))[:, None] ** np.float32(-settings.tilt)
    return factors


def _mass(rows: Rows, power: float) -> tuple[int, float]:
    return len(rows), float((rows.sizes ** (1 - power)).sum())


def _group_sums(ratings: Rows, view: Weighting, *sources: Rows) -> tuple[Matrix, Doubles]:
    """Of the shared users and of everyone: the sum of their rows, and of their rows' masses."""
    groups = np.column_stack([ratings.sizes > 0] * 2).astype(np.float32)
    groups[:, 0] *= np.any([source.sizes for source in sources], axis=0)
    masses = ratings.sizes ** (1 - view.user_power) @ groups
    return view.entries(ratings).transpose_times(groups, len(view.item_weights)), masses


def _through_users(ratings: Rows, shares: Matrix) -> Matrix:
    links = ratings.with_values(np.ones_like(ratings.values))
    by_user = links.times(shares)
    by_user /= np.maximum(links.sizes, 1).astype(np.float32)[:, None]
    return links.transpose_times(by_user, len(shares))
