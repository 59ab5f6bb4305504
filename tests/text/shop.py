"""Three tastes, twenty rated items for each, and a few items that have one rating or none."""

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.text import Texts

WORDS = ["jazz trumpet", "metal guitar", "folk fiddle"]
RATED, RARE, NEW = 60, [60, 61, 62], [63, 64, 65]  # Item i suits the taste i % 3.


def planted_domains():
    """User n has the taste n % 3. Each rare item has one rater, whose taste is the next."""
    random, found = np.random.default_rng(0), []
    for number, name in enumerate(["book", "music"]):
        rows = [np.sort(random.choice(20, 6, replace=False)) * 3 + user % 3 for user in range(300)]
        if name == "music":
            rows[:3] = [np.append(row, RARE[(user + 2) % 3]) for user, row in enumerate(rows[:3])]
        ratings = Rows.stack([(row.astype(np.int32), np.full(len(row), 5, np.float32)) for row in rows])
        found.append(DomainData.here(name, number, ratings, NEW[0], (1, 5)))
    return found


def titles(words=WORDS):
    return {item: f"{words[item % 3]} {item}" for item in range(NEW[-1] + 1)}


def texts(given, field="titles"):
    """From a text for each item's code, all in one field."""
    fields = {"titles": [None] * len(given), "labels": [[]] * len(given), "descriptions": [None] * len(given)}
    fields[field] = [[each] if field == "labels" else each for each in given.values()]
    return Texts(np.array([*given], np.int32), **fields)


def reader(field="titles", **by_domain):
    return lambda domain: [texts(by_domain[domain], field)] if domain in by_domain else []


def rated(items, rating=5):
    return Rows.single(np.array(items, np.int32), np.full(len(items), rating, np.float32))


def fan(model, taste, domain="book"):
    return model.encode({domain: rated([taste, taste + 3, taste + 6, taste + 9])})


def scores(model, user, items):
    return model.scores(user, np.array([items], np.int32))[0]
