"""One domain's ratings, with the figures that every map from it or to it shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from cdlcca_models.data.bias import BiasModel
from cdlcca_models.data.bias_fit import fit_biases, moments
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Mask, Positions, Vector
from cdlcca_models.kernels.blocks import Blocks, Here, pick, within
from cdlcca_models.kernels.columns import column_counts
from cdlcca_models.kernels.rows import Rows


@dataclass(frozen=True)
class DomainData:
    """Row u is the same person in all the domains of a fit, and is empty where they rated nothing."""

    name: str
    id: int
    ratings: Blocks[Rows]
    width: int  # every item's code is below this
    scale: tuple[float, float] | None

    @classmethod
    def here(
        cls, name: str, number: int, ratings: Rows, width: int, scale: tuple[float, float] | None
    ) -> "DomainData":
        """From ratings in this process's memory."""
        return cls(name, number, Here(ratings), width, scale)

    @cached_property
    def size(self) -> int:
        """The number of ratings."""
        return self.ratings.sum(Rows.count_entries)

    @cached_property
    def users(self) -> int:
        return count_shared(self, self)

    @cached_property
    def raters(self) -> Vector:
        return self.ratings.sum(column_counts, self.width).astype(np.float32)

    @cached_property
    def offsets(self) -> BiasModel:
        offsets = fit_biases(self.ratings, self.width, *self._moments)
        return replace(offsets, items=np.where(self.raters > 0, offsets.items, np.float32("nan")))

    @property
    def item_offsets(self) -> Vector:
        return np.nan_to_num(self.offsets.items)

    def interest(
        self, liking: float, user_power: float, item_power: float, weights: ArrayLike = 1
    ) -> Weighting:
        """(1 + liking · z) · (user's count)^−user_power · (item's count)^−item_power, z the z-score."""
        mean, spread = self._moments
        item_weights = np.multiply(weights, np.maximum(self.raters, 1) ** -item_power, dtype=np.float32)
        return Weighting(1.0, liking / spread, mean, user_power, 0.0, item_weights)

    def rows_of(self, users: Positions) -> Rows:
        """Brings a few users' ratings here. Their numbers are sorted."""
        return pick(self.ratings, users).together(Rows.join)

    def without(self, users: Positions) -> "DomainData":
        theirs = self.ratings.spans().map(within, users)
        return replace(self, ratings=self.ratings.map(Rows.without, theirs))

    @cached_property
    def _moments(self) -> tuple[float, float]:
        return moments(self.ratings, self.width) or (sum(self.scale or (0, 0)) / 2, 1.0)


def shared_users(source: DomainData, target: DomainData) -> Blocks[Positions]:
    """Counted from the start of their block."""
    return source.ratings.map(_in_both, target.ratings)


def count_shared(source: DomainData, target: DomainData) -> int:
    return shared_users(source, target).sum(len)


def widely_rated(rows: Blocks[Rows], width: int, least_raters: int) -> Mask:
    return rows.sum(column_counts, width) >= least_raters


def _in_both(one: Rows, other: Rows) -> Positions:
    return np.flatnonzero((one.sizes > 0) & (other.sizes > 0))
