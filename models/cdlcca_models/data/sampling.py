"""Large data shows its directions in a sample of its users and that sample's commonest items."""

from typing import TypeVar, cast

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, Matrix, Positions
from cdlcca_models.kernels.blocks import Blocks, pick
from cdlcca_models.kernels.columns import column_counts
from cdlcca_models.kernels.linalg import take_rows
from cdlcca_models.kernels.rows import Rows, places_of
from cdlcca_models.settings import FitSettings

AnyRows = TypeVar("AnyRows", bound=Rows)

_MOST_ITEMS = 20_000


def sample_users(users: int, ratings: int, settings: FitSettings) -> Positions | None:
    """Draws a sample of the users, if the data is large enough to be worth sampling.

    Args:
        users: How many users there are.
        ratings: How many ratings they have.
        settings: The sample's number of ratings, and the seed.

    Returns:
        The sampled users' sorted numbers, or None where a sample would save little.
    """
    if ratings <= 2 * settings.sample_ratings:
        return None
    count = -(-users * settings.sample_ratings // ratings)
    return np.sort(np.random.default_rng(settings.seed).choice(users, count, replace=False))


class Sample:
    """Some users' entries, with their commonest items numbered anew and the others left out."""

    def __init__(self, entries: Blocks[Rows], width: int, users: Positions) -> None:
        theirs = pick(entries, users)
        items = np.sort(np.argsort(-theirs.sum(column_counts, width), kind="stable")[:_MOST_ITEMS])
        self._codes = places_of(items, width)
        self.entries, self.width = theirs.map(renumbered, self._codes), len(items)

    def widened(self, weights: Matrix) -> Matrix:
        """Returns the sample's item `weights` for all items, with zeros for each that was left out."""
        return take_rows(weights, self._codes)


def renumbered(rows: AnyRows, codes: Codes) -> AnyRows:
    """Returns `rows` with each item i renamed `codes[i]`, and without the entries whose new
    code is NO_ITEM.
    """
    recoded = rows.recoded(codes)
    return cast(AnyRows, recoded.where(recoded.items != NO_ITEM))
