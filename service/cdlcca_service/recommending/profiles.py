"""Users' ratings, in the form that a model takes."""

from collections.abc import Mapping, Sequence

import numpy as np

from cdlcca_models import Rows
from cdlcca_service.recommending.lineup import Lineup
from cdlcca_service.recommending.questions import GivenRating
from cdlcca_store import Profile
from cdlcca_store.ratings.live import checked_values
from cdlcca_store.ratings.merge import Entries, winners

_NONE = Profile(0, np.empty(0, np.int32), np.empty(0, np.float32))


def as_rows(*users: Mapping[int, Profile]) -> dict[int, Rows]:
    """By domain id, with a row for each user."""
    return {
        number: Rows.stack([profiles.get(number, _NONE)[1:3] for profiles in users])
        for number in set().union(*users)
    }


def tokens_in(profiles: Mapping[int, Profile]) -> dict[int, int]:
    return {number: profile.token for number, profile in profiles.items()}


def laid_over(stored: Mapping[int, Rows], given: Sequence[GivenRating], lineup: Lineup) -> dict[int, Rows]:
    """The ratings that the user would have if those given were stored now."""
    merged = dict(stored)
    for name in dict.fromkeys(each.domain for each in given):
        domain, ratings = lineup.domain(name), [each for each in given if each.domain == name]
        old = stored.get(domain.id, Rows.empty(1))
        items = np.concatenate([old.items, lineup.catalogues[name].codes(each.item for each in ratings)])
        values = np.concatenate([old.values, checked_values([each.rating for each in ratings], domain)])
        # With one user and one time, the store's rule lets the later row win.
        kept = winners(
            Entries(np.zeros_like(items), items, values, np.zeros(len(items), np.int64))[items >= 0]
        )
        merged[domain.id] = Rows.single(kept.items, kept.values)
    return merged
