"""One domain's ratings, with the figures that every map from it or to it shares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cdlcca_models.data.bias import BiasModel
from cdlcca_models.data.bias_fit import fit_biases, moments
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.data.sampling import renumbered
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Codes, Mask, Positions, Vector
from cdlcca_models.kernels.blocks import Blocks, LocalBlocks, within
from cdlcca_models.kernels.columns import column_counts
from cdlcca_models.kernels.rows import Rows, places_of

MOST_COUNTED = 10_000  # ratings of one user, in a histogram of users' sizes

# One account counts for no more ratings than the larger of these allows.
_MOST_MEDIAN_USERS, _MOST_SHARE = 20, 0.01


@dataclass(frozen=True)
class DomainData:
    """A domain as a fit sees it.

    Attributes:
        name: The domain's name.
        id: Its id in the store.
        ratings: Row u is the same person in all the domains of a fit, and is empty where they rated nothing.
        width: Every item's code is below this.
        scale: The lowest and the highest rating, or None for implicit feedback.
        feedback: What its ratings and events mean.
        log: In a domain with events, the entries that `ratings` were collapsed from. Only the whole domain
            has it, and not one that is made from it by leaving ratings out.
    """

    name: str
    id: int
    ratings: Blocks[Interactions]
    width: int
    scale: tuple[float, float] | None
    feedback: Feedback
    log: Blocks[Interactions] | None = None

    @classmethod
    def of(
        cls,
        name: str,
        number: int,
        entries: Blocks[Interactions],
        width: int,
        scale: tuple[float, float] | None,
        feedback: Feedback,
    ) -> Self:
        """Returns the domain of `entries` as they are stored, with any events collapsed.

        `number` is its id, and the other arguments are the attributes of the same names.
        """
        if feedback.event_weights is None:
            return cls(name, number, entries, width, scale, feedback)
        return cls(name, number, entries.map(feedback.collapse), width, scale, feedback, entries)

    @classmethod
    def here(
        cls,
        name: str,
        number: int,
        entries: Rows,
        width: int,
        scale: tuple[float, float] | None,
        feedback: Feedback | None = None,
    ) -> Self:
        """Does what `of` does, for `entries` in this process's memory.

        With no `feedback`, the scale alone decides it.
        """
        blocks = LocalBlocks(Interactions.of(entries))
        return cls.of(name, number, blocks, width, scale, feedback or Feedback.of(scale))

    @cached_property
    def size(self) -> int:
        """The number of ratings."""
        return self.ratings.sum(Rows.count_entries)

    @cached_property
    def users_by_size(self) -> Positions:
        """How many users have each number of ratings, up to `MOST_COUNTED` or more."""
        return self.ratings.sum(_users_by_size)

    @property
    def users(self) -> int:
        """The number of users who have a rating."""
        return int(self.users_by_size[1:].sum())

    @cached_property
    def user_limit(self) -> int:
        """The most ratings that one account counts for, so that none can move everyone's predictions."""
        median = 1 + int(np.searchsorted(self.users_by_size[1:].cumsum(), self.users / 2))
        return int(max(_MOST_MEDIAN_USERS * median, _MOST_SHARE * self.size))

    @property
    def limited_size(self) -> int:
        """The number of ratings, with no account counted for more than `user_limit`."""
        return self.ratings.sum(_limited_size, self.user_limit)

    @cached_property
    def raters(self) -> Vector:
        """Each item's number of ratings."""
        return self.ratings.sum(column_counts, self.width).astype(np.float32)

    @cached_property
    def biases(self) -> BiasModel:
        """The baseline of the ratings."""
        biases = fit_biases(self.ratings, self.width, *self._moments)
        return replace(biases, items=np.where(self.raters > 0, biases.items, np.float32("nan")))

    @property
    def item_biases(self) -> Vector:
        """Each item's bias, with 0 for one that nobody has rated."""
        return np.nan_to_num(self.biases.items)

    def weighting(
        self, liking: float, user_power: float, item_power: float, weights: ArrayLike = 1
    ) -> Weighting:
        """Returns a weighting of this domain's ratings. The entry of a dislike is negative.

        entry = weights · (1 + liking · z-score) · (user's count)^−user_power · (item's count)^−item_power

        Args:
            liking: How much a rating's z-score counts.
            user_power: How strongly users with many ratings are damped.
            item_power: How strongly items with many ratings are damped.
            weights: A factor for each item, or one for all.
        """
        mean, spread = self._moments
        item_weights = np.multiply(weights, np.maximum(self.raters, 1) ** -item_power, dtype=np.float32)
        return Weighting(
            1.0, liking / spread, mean, user_power, 0.0, item_weights, self.feedback.dislike_limit
        )

    def rows_of(self, users: Positions) -> Interactions:
        """Brings here the interactions of a few `users`, whose numbers are sorted."""
        return self.ratings.map(Interactions.take, self._within(users)).together(Interactions.join)

    def without(self, users: Positions) -> Self:
        """Returns the same domain with no rating by these `users`, whose numbers are sorted."""
        return replace(self, ratings=self.ratings.map(Interactions.without, self._within(users)), log=None)

    @cached_property
    def compact(self) -> tuple["DomainData", Codes]:
        """Leaves out the items that nobody has rated but accounts over `user_limit`.

        A fit takes kilobytes an item, and anyone who can post a rating can make up items.

        Returns:
            The domain with its other items numbered anew, and each item's new code or NO_ITEM.
        """
        kept = np.flatnonzero(self.ratings.sum(_ordinary_raters, self.width, self.user_limit))
        if len(kept) in (0, self.width):
            return self, np.arange(self.width, dtype=np.int32)
        codes = places_of(kept, self.width)
        return replace(self, ratings=self.ratings.map(renumbered, codes), width=len(kept), log=None), codes

    def _within(self, users: Positions) -> Blocks[Positions]:
        return self.ratings.spans().map(within, users)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        return moments(self.ratings, self.user_limit) or (sum(self.scale or (0, 0)) / 2, 1.0)


def shared_users(source: DomainData, target: DomainData) -> Blocks[Positions]:
    """Returns the users who have ratings in both domains, counted from the start of their block."""
    return source.ratings.map(_in_both, target.ratings)


def count_shared(source: DomainData, target: DomainData) -> int:
    """Returns the number of users who have ratings in both domains."""
    return shared_users(source, target).sum(len)


def widely_rated(rows: Blocks[Rows], width: int, least_raters: int) -> Mask:
    """Returns a mask that says which of `width` items have at least `least_raters` entries in the `rows`."""
    return rows.sum(column_counts, width) >= least_raters


def _in_both(one: Rows, other: Rows) -> Positions:
    return np.flatnonzero((one.sizes > 0) & (other.sizes > 0))


def _users_by_size(ratings: Rows) -> Positions:
    return np.bincount(np.minimum(ratings.sizes, MOST_COUNTED), minlength=MOST_COUNTED + 1)


def _limited_size(ratings: Rows, limit: int) -> int:
    return int(np.minimum(ratings.sizes, limit).sum())


def _ordinary_raters(ratings: Rows, width: int, limit: int) -> Positions:
    return column_counts(Rows.take(ratings, np.flatnonzero(ratings.sizes <= limit)), width)
