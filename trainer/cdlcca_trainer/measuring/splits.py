"""What a split of the ratings is: folds, each with ratings to fit on and ratings to foresee."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from cdlcca_models import Interactions, Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Positions

_LIKED_FROM = 0.7  # of the way up the scale: 4 and 5 of five stars


@dataclass(frozen=True)
class TestSet:
    """Some users, what a model may know of them, and the ratings that it should foresee.

    Attributes:
        users: Their sorted numbers in the whole.
        ratings: What is known of them, by domain.
        truth: Their hidden ratings in the target.
        liked_from: The lowest rating that counts as a hit.
        items: How many of the target's items a fit can know.
    """

    __test__ = False  # Or pytest would take it for a class of tests.

    users: Positions
    ratings: dict[str, Rows]
    truth: Rows
    liked_from: float
    items: int

    def __len__(self) -> int:
        return len(self.truth)

    def of(self, rows: Positions) -> Self:
        """Returns the test of only the users in these `rows`."""
        ratings = {domain: known.take(rows) for domain, known in self.ratings.items()}
        return replace(self, users=self.users[rows], ratings=ratings, truth=self.truth.take(rows))

    def with_ratings_in(self, domains: Sequence[str]) -> Self:
        """Returns the test of only the users who are known to have a rating in one of the `domains`."""
        counts = sum((self.ratings[domain].sizes for domain in domains), np.zeros(len(self), int))
        return self.of(np.flatnonzero(counts))

    @cached_property
    def liked(self) -> Rows:
        """The truth that a ranking is judged on. Seen and not rated counts as liked, and a dislike never."""
        strengths = Interactions.of(self.truth).strengths
        low = self.truth.values < self.liked_from
        liked = self.truth.where(~(low if strengths is None else low | (strengths < 0)))
        return liked.with_values(np.ones_like(liked.values))


@dataclass(frozen=True)
class Fold:
    """Domains to fit on, which hold none of the ratings that the two tests hide.

    Attributes:
        sources: The sources.
        target: The target.
        cold: Users with no known rating in the target.
        warm: Users with some.
    """

    sources: Sequence[DomainData]
    target: DomainData
    cold: TestSet
    warm: TestSet

    def of_users(self, users: Positions) -> Self:
        """Returns the fold that tests only those of its users who are among these `users`."""
        cold, warm = (test.of(np.flatnonzero(np.isin(test.users, users))) for test in (self.cold, self.warm))
        return replace(self, cold=cold, warm=warm)


class Splitter(Protocol):
    """A way to hold ratings out. Training, tuning and evaluation all measure on what one gives."""

    def split(self, sources: Sequence[DomainData], target: DomainData) -> list[Fold]:
        """Returns the folds of these domains. There are none if the ratings are too few."""


def liked_from(target: DomainData, held: Rows) -> float:
    """Returns the lowest rating of the `target` that is a hit.

    It is lowered until half of those `held` out are.

    It is never lowered as far as a dislike.
    """
    values = held.rated().values
    if target.scale is None or not len(values):
        return -np.inf
    low, high = target.scale
    lowest, limit = (
        min(low + _LIKED_FROM * (high - low), float(np.median(values))),
        target.feedback.dislike_limit,
    )
    return (
        lowest if limit is None else max(lowest, float(np.nextafter(np.float32(limit), np.float32(np.inf))))
    )
