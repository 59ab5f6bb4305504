"""Users' ratings and events, in the form that a model takes."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Protocol

import numpy as np

from cdlcca_models import Interactions, Rows
from cdlcca_models.recommending import Catalogue
from cdlcca_store import Domain, Profile, times
from cdlcca_store.ratings.checking import checked_events, checked_times, checked_values
from cdlcca_store.ratings.merge import Entries, merged

_NONE = Profile(0, np.empty(0, np.int32), np.empty(0, np.float32))


class Unstored(Protocol):
    """A rating or an event that counts for one request alone."""

    item: str
    rating: float | None
    timestamp: datetime | None
    event: str | None


def as_rows(*users: Mapping[int, Profile]) -> dict[int, Rows]:
    """Returns the profiles of some `users`, by domain id, with a row for each user."""
    if len(users) == 1:  # A request that comes alone needs no copy.
        return {
            number: Interactions(np.array([0, len(each.items)], np.int64), *each[1:])
            for number, each in users[0].items()
        }
    return {
        number: Interactions.stack([profiles.get(number, _NONE)[1:] for profiles in users])
        for number in set().union(*users)
    }


def as_interactions(entries: Entries, count: int) -> Interactions:
    """Returns merged `entries` with a row for each of `count` users, and with times only if one is dated."""
    dated = entries.times if entries.times.max(initial=times.UNDATED) > times.UNDATED else None
    indptr = entries.bounds(count).astype(np.int64)
    return Interactions(indptr, entries.items, entries.values, dated, entries.events)


def tokens_in(profiles: Mapping[int, Profile]) -> dict[int, int]:
    """Returns the tokens of one user's `profiles`, by domain id."""
    return {number: profile.token for number, profile in profiles.items()}


def laid_over(stored: Rows | None, given: Sequence[Unstored], domain: Domain, catalogue: Catalogue) -> Rows:
    """Returns what one user would have in a domain if some more ratings were stored now.

    Args:
        stored: What they have, with its times, or None for nothing.
        given: The ratings and events to add. Those of items that are not known are left out.
        domain: Their domain.
        catalogue: Its items.
    """
    old, items = Interactions.of(stored or Rows.empty(1)), catalogue.codes(each.item for each in given)
    old_times = np.full(len(old.items), times.UNDATED) if old.times is None else old.times
    # A rating that is given with no time wins even over one that a fast clock dated.
    now = int(old_times.max(initial=times.now()))
    arrivals = Entries(
        np.zeros_like(items),
        items,
        checked_values([each.rating for each in given], domain),
        checked_times([each.timestamp for each in given], now),
        checked_events([each.event for each in given], domain),
    )
    before = Entries(np.zeros_like(old.items), old.items, old.values, old_times, old.events)
    return as_interactions(merged(before, arrivals[items >= 0]), 1)
