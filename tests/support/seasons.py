"""Small dated ratings with planted answers: tastes, items that come into season, and sequels."""

import numpy as np

from cdlcca_models import Interactions
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.history import HOUR

USERS, ITEMS, TASTES = 1500, 300, 3
END = 400_000 * HOUR
SPAN = 2400 * HOUR
BOOK, MUSIC = 0, 1


def sequel(item):
    """The record that follows a book. It is of the same taste, and need not be in season."""
    return (item * 7 + 150) % ITEMS // TASTES * TASTES + item % TASTES


def log(seasons=True, sequels=0.4, visits=6000):
    """Rows of user, domain, item and time. User u has the taste u % 3, and so has item u.

    A visit picks a book and, a minute later, a record. With `seasons`, late visits pick high codes.
    """
    random = np.random.default_rng(0)
    users, moments = random.integers(USERS, size=visits), random.random(visits)
    times = END - ((1 - moments) * SPAN).astype(np.int64)

    def of_taste(shares):
        return (np.clip(shares, 0, 0.999) * ITEMS).astype(int) // TASTES * TASTES + users % TASTES

    books = of_taste(random.random(visits) ** 2)
    records = of_taste(moments - random.exponential(0.03, visits) if seasons else random.random(visits) ** 2)
    records = np.where(random.random(visits) < sequels, sequel(books), records)
    visit = (users, 0 * users + BOOK, books, times - HOUR // 60), (users, 0 * users + MUSIC, records, times)
    return np.vstack([np.column_stack(each) for each in visit])


def interactions(rows, users=USERS):
    """By domain, with a row for each user. A user's first pick of an item counts."""
    found = {}
    for number, name in enumerate(("book", "music")):
        some = rows[rows[:, 1] == number]
        owners, _, items, times = some[np.unique(some[:, 0] << 32 | some[:, 2], return_index=True)[1]].T
        indptr, values = (
            np.searchsorted(owners, np.arange(users + 1)),
            np.full(len(items), np.nan, np.float32),
        )
        found[name] = Interactions(indptr, items.astype(np.int32), values, times.copy())
    return found


def domains(ratings):
    """The sources and the target, as `fit` takes them."""
    *sources, target = (
        DomainData.here(name, number, rows, ITEMS, None)
        for number, (name, rows) in enumerate(ratings.items())
    )
    return sources, target
