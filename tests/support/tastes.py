"""Small ratings with a planted answer: each user keeps to one of three tastes, in every domain."""

import numpy as np

from cdlcca_store import Scale
from cdlcca_store.importing import import_columns

SCALES = {"book": Scale(1, 5), "music": Scale(1, 5), "click": None}
TASTES, ITEMS_PER_TASTE, USERS = 3, 20, 300


def items(domain, taste=None):
    tastes = range(TASTES) if taste is None else [taste]
    return [f"{domain}{each}.{number:02}" for each in tastes for number in range(ITEMS_PER_TASTE)]


def plant(store):
    """The user `userN` has the taste N % 3: they like eight items of it, and dislike one of the next."""
    random = np.random.default_rng(0)
    for domain, scale in SCALES.items():
        rows = []
        for number in range(USERS):
            user, taste = f"user{number}", number % TASTES
            liked = random.choice(items(domain, taste), 8, replace=False)
            rows += [(user, str(item), float(random.integers(4, 6))) for item in liked]
            rows.append((user, str(random.choice(items(domain, (taste + 1) % TASTES))), 1.0))
        users, rated, values = map(list, zip(*rows, strict=True))
        import_columns(
            store, domain, {"user": users, "item": rated} | ({"rating": values} if scale else {}), scale
        )
