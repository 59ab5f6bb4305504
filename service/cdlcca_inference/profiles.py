"""Users' ratings, in the form that a model takes."""

from collections.abc import Mapping

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.kernels.arrays import Codes
from cdlcca_store import Domain, Profile
from cdlcca_store.ratings.checking import checked_values
from cdlcca_store.ratings.merge import Entries, winners

_NONE = Profile(0, np.empty(0, np.int32), np.empty(0, np.float32))


def as_rows(*users: Mapping[int, Profile]) -> dict[int, Rows]:
    """By domain id, with a row for each user."""
    return {
        number: Interactions.stack([profiles.get(number, _NONE)[1:] for profiles in users])
        for number in set().union(*users)
    }


def tokens_in(profiles: Mapping[int, Profile]) -> dict[int, int]:
    return {number: profile.token for number, profile in profiles.items()}


def laid_over(stored: Rows | None, items: Codes, ratings: list[float | None], domain: Domain) -> Rows:
    """A user's `stored` ratings in a `domain`, as they would be if `ratings` of `items` were stored now."""
    old = stored or Rows.empty(1)
    items = np.concatenate([old.items, items])
    values = np.concatenate([old.values, checked_values(ratings, domain)])
    # With one user and one time, the store's rule lets the later row win.
    kept = winners(Entries(np.zeros_like(items), items, values, np.zeros(len(items), np.int64))[items >= 0])
    return Rows.single(kept.items, kept.values)
