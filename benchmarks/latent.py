"""A second generator of ratings, so that no figure rests on the shape of the demo's.

The demo's users have a few discrete niches, log-normal activity, and items whose popularity follows Zipf's
law. Here tastes are continuous, activity follows Pareto's law, and popularity is log-normal.
"""

import zlib

import numpy as np
from numba import njit

from cdlcca_trainer.demo.synthetic import SCALE, SyntheticRatings

_DIMENSIONS, _PARETO_SHAPE, _POPULARITY_SIGMA = 32, 1.5, 1.8
_SHARED_TASTE = 0.8  # The correlation between a user's general taste and their taste in one domain.
_SLOPE, _THRESHOLD = 3.0, 1.5  # Of the logistic curve from affinity, in standard deviations, to a pick.


class LatentPopulation:
    """It has the interface of the demo's `Population`."""

    def __init__(self, size: int) -> None:
        random = np.random.default_rng(0)
        self.size = size
        self._tastes = random.normal(size=(size, _DIMENSIONS))
        self._activity = 1 + random.pareto(_PARETO_SHAPE, size)
        self._generosity = random.normal(0, 0.45, size)

    def rate(self, domain: str, items: int, ratings: int, reach: float = 1.0) -> SyntheticRatings:
        """Draws about so many `ratings` of a domain's `items`, from the share `reach` of the users."""
        random = np.random.default_rng(zlib.crc32(domain.encode()))
        own = random.normal(size=self._tastes.shape)
        tastes = _SHARED_TASTE * self._tastes + np.sqrt(1 - _SHARED_TASTE**2) * own
        # Later dimensions matter less, as in real data, whose singular values fall away slowly.
        strengths = np.arange(1, _DIMENSIONS + 1) ** -0.5
        traits = random.normal(size=(items, _DIMENSIONS)) * strengths / np.linalg.norm(strengths)
        fame = random.normal(size=items)
        popularity = np.exp(_POPULARITY_SIGMA * fame)
        shelf = np.repeat(np.arange(items, dtype=np.int32), np.ceil(8 * popularity).astype(int))

        activity = self._activity * random.lognormal(0, 0.6, self.size) * (random.random(self.size) < reach)
        for _ in range(10):  # What the cap takes from the keenest users goes to the others.
            activity = np.minimum(activity * ratings / activity.sum(), min(items / 2, 20_000))
        counts = np.ceil(activity - 0.5 * (activity > 1)).astype(np.int64)
        picked, affinity = _pick(tastes.astype(np.float32), traits.astype(np.float32), shelf, counts, random)

        users = np.repeat(np.arange(self.size), counts)
        quality = 0.15 * fame + random.normal(0, 0.4, items)
        stars = 3 + self._generosity[users] + quality[picked] + 0.4 * affinity
        stars += random.normal(0, 0.7, len(stars))
        return SyntheticRatings(users, picked, stars.round().clip(SCALE.low, SCALE.high).astype(np.float32))


@njit(fastmath=True)
def _pick(tastes, traits, shelf, counts, random):
    """A user meets items by their popularity, and is likelier to take those that suit their taste."""
    picked, affinities = np.empty(counts.sum(), np.int64), np.empty(counts.sum(), np.float32)
    last_rater, place = np.full(len(traits), -1), 0
    for user in range(len(tastes)):
        end = place + counts[user]
        while place < end:
            item = shelf[int(random.random() * len(shelf))]
            if last_rater[item] == user:
                continue
            affinity = np.float32(0)
            for dimension in range(_DIMENSIONS):
                affinity += tastes[user, dimension] * traits[item, dimension]
            # One item in a hundred is taken whatever the user's taste.
            if random.random() < 0.01 + 1 / (1 + np.exp(_SLOPE * (_THRESHOLD - affinity))):
                picked[place], affinities[place], last_rater[item] = item, affinity, user
                place += 1
    return picked, affinities
