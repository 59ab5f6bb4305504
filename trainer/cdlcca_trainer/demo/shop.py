"""The demo's three catalogues, with their ratings, titles and attributes."""

import numpy as np

from cdlcca_store import ItemUpdate, Store
from cdlcca_trainer.demo import titles
from cdlcca_trainer.demo.synthetic import GENRES, Population, store_sample

_BRANDS = ("Anchor", "Beacon", "Compass", "Drift", "Ember")
_REGIONS = (["EU", "UK", "US"], ["EU", "UK"], ["US"])


def fill(store: Store, users: int = 600, *, dated: bool = False) -> None:
    """Stores books for everyone, and music and films for most, with titles that tell each item's genre.

    Each domain also gets one item of each genre that nobody has rated.

    Args:
        store: Where to put them.
        users: How many people there are.
        dated: Whether the ratings have times, with items that rise and fade.
    """
    population, items = Population(users), max(users // 3, 96)
    for seed, (domain, reach) in enumerate({"book": 1.0, "music": 0.8, "film": 0.7}.items()):
        sample = population.rate(domain, items, int(25 * users * reach), reach)
        store_sample(store, domain, sample.dated(seed) if dated else sample)
        numbers = [*np.unique(sample.items).tolist(), *range(items, items + len(GENRES))]
        store.items.update(_described(domain, number) for number in numbers)


def _described(domain: str, number: int) -> ItemUpdate:
    place, genre = number // len(GENRES), GENRES[number % len(GENRES)]
    return {
        "domain": domain,
        "item": f"{domain}-{number}",
        "title": titles.title(domain, genre, place),
        "categories": [genre, titles.LABEL],
        "attributes": {
            "brand": _BRANDS[number % len(_BRANDS)],
            "region": _REGIONS[number % len(_REGIONS)],
            "price": 5.0 + number % 23,
            "stock": float(number % 7),
        },
    }
