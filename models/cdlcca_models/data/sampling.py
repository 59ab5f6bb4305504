"""Large data shows its directions in a sample of its users and that sample's commonest items."""

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, Matrix, Positions
from cdlcca_models.kernels.blocks import Blocks, pick
from cdlcca_models.kernels.columns import column_counts
from cdlcca_models.kernels.memory import zeros
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.settings import FitSettings

_MOST_ITEMS = 20_000


def sample_users(users: int, ratings: int, settings: FitSettings) -> Positions | None:
    """None where a sample would save little."""
    if ratings <= 2 * settings.sample_ratings:
        return None
    count = -(-users * settings.sample_ratings // ratings)
    return np.sort(np.random.default_rng(settings.seed).choice(users, count, replace=False))


class Sample:
    """Some users' entries, with their commonest items numbered anew and the others left out."""

    def __init__(self, entries: Blocks[Rows], width: int, users: Positions) -> None:
        theirs, self._full_width = pick(entries, users), width
        self._items = np.sort(np.argsort(-theirs.sum(column_counts, width), kind="stable")[:_MOST_ITEMS])
        codes = np.full(width, NO_ITEM, np.int32)
        codes[self._items] = np.arange(len(self._items))
        self.entries, self.width = theirs.map(_recoded, codes), len(self._items)

    def widened(self, weights: Matrix) -> Matrix:
        """With a row of zeros for each item that was left out."""
        full = zeros(self._full_width, weights.shape[1])
        full[self._items] = weights
        return full


def _recoded(rows: Rows, codes: Codes) -> Rows:
    recoded = Rows(rows.indptr, codes[rows.items], rows.values)
    return recoded.where(recoded.items != NO_ITEM)
