"""One domain's ratings, with the figures that every map from it or to it shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from cdlcca_models.arrays import Mask, Positions, Vector
from cdlcca_models.fitting.columns import column_counts, column_sums
from cdlcca_models.offsets import Offsets
from cdlcca_models.rows import Rows
from cdlcca_models.views import View

_PASSES = 3
_RIDGE_LIMITS = 1.0, 30.0


@dataclass(frozen=True)
class Domain:
    """Row u is the same person in all the domains of a fit, and is empty where they rated nothing."""

    name: str
    id: int
    ratings: Rows
    width: int  # every item's code is below this
    scale: tuple[float, float] | None

    @classmethod
    def here(
        cls, name: str, number: int, ratings: Rows, width: int, scale: tuple[float, float] | None
    ) -> "Domain":
        """From ratings in this process's memory."""
        return cls(name, number, ratings, width, scale)

    @cached_property
    def active(self) -> Mask:
        return self.ratings.sizes > 0

    @cached_property
    def raters(self) -> Vector:
        return column_counts(self.ratings, self.width)

    @cached_property
    def offsets(self) -> Offsets:
        """By alternating ridge regressions, with each ridge taken from the data's own variances."""
        rated, (mean, spread) = self.ratings.rated(), self._moments
        counts, sizes = column_counts(rated, self.width), rated.sizes
        offsets = Offsets(mean, spread, np.zeros(self.width, np.float32), user_ridge=8.0)
        for _ in range(_PASSES):
            users, rest = offsets.split(rated)
            sums, squares = column_sums(rest, self.width)
            noise = squares.sum() / max(len(rest.items) - np.count_nonzero(sizes) / 2, 1)
            user_ridge = _ridge(users * (sizes + offsets.user_ridge), sizes, noise)
            sums += counts * offsets.items
            items = sums / (counts + _ridge(sums, counts, noise))
            offsets = Offsets(mean, spread, items.astype(np.float32), user_ridge)
        return replace(offsets, items=np.where(self.raters > 0, offsets.items, np.float32("nan")))

    @property
    def item_offsets(self) -> Vector:
        return np.nan_to_num(self.offsets.items)

    def interest(self, liking: float, user_power: float, item_power: float, weights: ArrayLike = 1) -> View:
        """(1 + liking · z) · (user's count)^−user_power · (item's count)^−item_power, z the z-score."""
        mean, spread = self._moments
        item_weights = np.multiply(weights, np.maximum(self.raters, 1) ** -item_power, dtype=np.float32)
        return View(1.0, liking / spread, mean, user_power, 0.0, item_weights)

    def without(self, users: Positions) -> "Domain":
        return replace(self, ratings=self.ratings.without(users))

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """The ratings' mean and spread."""
        rated = self.ratings.rated()
        if not len(rated.items):
            return sum(self.scale or (0, 0)) / 2, 1.0
        mean, square = (float(each.sum()) / len(rated.items) for each in column_sums(rated, self.width))
        return mean, (square - mean**2) ** 0.5 if square > mean**2 * (1 + 1e-12) else 1.0


def shared_users(source: Domain, target: Domain) -> Positions:
    return np.flatnonzero(source.active & target.active)


def widely_rated(rows: Rows, width: int, least_raters: int) -> Mask:
    return column_counts(rows, width) >= least_raters


def _ridge(sums: np.ndarray, counts: np.ndarray, noise: float) -> float:
    """noise / the variance of the groups' true means, which is what their sums show beyond noise."""
    sums, counts = sums[counts > 0], counts[counts > 0]
    weights = counts / (counts + 5.0)
    between = (weights * ((sums / counts) ** 2 - noise / counts)).sum() / max(weights.sum(), 1)
    return float(np.clip(noise / between, *_RIDGE_LIMITS)) if between > 0 else _RIDGE_LIMITS[1]
