"""Made-up ratings of any size, heavy-tailed like real ones, from users whose tastes span the domains."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cdlcca_store import Scale, Store
from cdlcca_store.importing import import_columns

GENRES = ("cosmic", "noir", "pastoral", "romantic", "comic", "epic", "gothic", "urban")
SCALE = Scale(1, 5)

_NICHES = 6  # in a genre
_FAVOURITE_SHARES = (0.4, 0.2, 0.1)  # of a user's picks, in each of their niches; the rest are by chance
_YEAR, _YEAR_ENDS = 365 * 86_400, 1_767_225_600  # The ratings are of 2025.
_SEASONS = (0.05, 0.15, 0.5, 5)  # How long an item's season lasts, in years. The last is evergreen.

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class SyntheticRatings:
    """Synthetic ratings, as parallel arrays.

    Item i's genre is i % len(GENRES), and the items with low numbers are the popular ones.
    """

    users: Integers
    items: Integers
    ratings: NDArray[np.float32]
    times: Integers | None = None  # Unix seconds

    def dated(self, seed: int = 0) -> "SyntheticRatings":
        """Returns the same ratings over one year, in which most items have a season: they
        rise, and then fade.
        """
        random, count = np.random.default_rng(seed), int(self.items.max()) + 1
        starts, spans = random.random(count), random.choice(_SEASONS, count)
        moments = (starts[self.items] + spans[self.items] * random.gamma(2, 0.5, len(self.items))) % 1
        return replace(self, times=_YEAR_ENDS - ((1 - moments) * _YEAR).astype(np.int64))


class Population:
    """So many made-up users as `size` says, whose tastes hold in every domain and follow from `seed`."""

    def __init__(self, size: int, seed: int = 0) -> None:
        self.size, self._seed = size, seed
        random = np.random.default_rng(seed)
        self._niches = random.integers(len(GENRES) * _NICHES, size=(size, len(_FAVOURITE_SHARES)))
        self._keenness = random.normal(size=size)
        self._generosity = random.normal(0, 0.4, size)

    def rate(
        self, domain: str, items: int, ratings: int, reach: float = 1.0, flat: bool = False
    ) -> SyntheticRatings:
        """Draws the users' ratings of one domain.

        Args:
            domain: The domain's name, which seeds the draw.
            items: How many items it has.
            ratings: About how many ratings to draw.
            reach: The share of the users who have any.
            flat: Whether all the items are equally popular.

        Returns:
            The ratings.
        """
        random = np.random.default_rng([self._seed, zlib.crc32(domain.encode())])
        activity = np.exp(0.7 * self._keenness + random.normal(0, 0.7, self.size))
        present = random.random(self.size) < reach
        wanted = np.minimum(1 + activity / activity[present].sum() * ratings, items / 3) * present
        # More picks than ratings, because a user's repeats of one item count once.
        users = np.repeat(np.arange(self.size), (wanted * (1 + 0.07 * np.log1p(wanted))).astype(np.int64))
        pairs = np.sort(users * items + self._pick(users, items, flat, random))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        users, picked = np.divmod(pairs[random.random(len(pairs)) * len(pairs) < ratings], items)

        genre = picked % len(GENRES)
        fondness = (self._niches[users, 0] % len(GENRES) == genre) * 0.7
        fondness += (self._niches[users, 1] % len(GENRES) == genre) * 0.4
        stars = 3.2 + self._generosity[users] + random.normal(0, 0.4, items)[picked] + fondness
        stars += random.normal(0, 0.6, len(stars))
        return SyntheticRatings(
            users, picked, np.clip(stars.round(), SCALE.low, SCALE.high).astype(np.float32)
        )

    def _pick(self, users: Integers, items: int, flat: bool, random: np.random.Generator) -> Integers:
        count = len(GENRES) * _NICHES
        choice = np.searchsorted(np.cumsum(_FAVOURITE_SHARES), random.random(len(users)))
        favourite = self._niches[users, np.minimum(choice, len(_FAVOURITE_SHARES) - 1)]
        niche = np.where(choice < len(_FAVOURITE_SHARES), favourite, random.integers(count, size=len(users)))
        # Half the picks stray to another niche of the same genre.
        strays = random.integers(_NICHES, size=len(users)) * random.integers(2, size=len(users))
        niche = (niche + len(GENRES) * strays) % count
        draws = random.random(len(users))
        rank = items / count * draws if flat else (items / count + 1) ** draws - 1  # Zipf's law
        picked: Integers = (rank.astype(np.int64) * count + niche) % items
        return picked


def store_sample(store: Store, domain: str, sample: SyntheticRatings) -> None:
    """Imports a `sample` into a `domain` of the `store`. Users become `user-N`, and items `DOMAIN-N`."""

    def named(prefix: str, numbers: Integers) -> pa.DictionaryArray:
        used, codes = np.unique(numbers, return_inverse=True)
        return pa.DictionaryArray.from_arrays(codes, [f"{prefix}-{number}" for number in used])

    columns = {
        "user": named("user", sample.users),
        "item": named(domain, sample.items),
        "rating": sample.ratings,
    }
    times = {} if sample.times is None else {"timestamp": sample.times}
    import_columns(store, domain, columns | times, SCALE)
