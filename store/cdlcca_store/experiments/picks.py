"""Counts each user's picks from the stored ratings, so a deleted user or rating leaves the counts too."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, select

from cdlcca_store.database import schema
from cdlcca_store.database.base import read_in_parts
from cdlcca_store.domain import Domain
from cdlcca_store.ratings.rows import EVENT, TIME, USERS_PER_READ, VALUE, read_sizes

_LIKED_FROM = 0.7  # of the way up the scale: 4 and 5 of five stars
_ratings = schema.ratings


class UserPicks(NamedTuple):
    """Everyone with a rating in any domain.

    Attributes:
        users: Their ids.
        picks: How many picks each has made in the target since the start.
        known: Whether each had a rating before the start.
    """

    users: list[str]
    picks: NDArray[np.int64]
    known: NDArray[np.bool_]


def read_picks(connection: Connection, domains: list[Domain], target: Domain, started: int) -> UserPicks:
    """Counts each user's picks since an experiment started.

    Args:
        connection: A read transaction.
        domains: Every domain. A user with a rating in any of them is counted.
        target: The domain in which picks count.
        started: When the experiment started, in microseconds.

    Returns:
        Every user, with their picks and whether they were known before the start.
    """
    known: dict[str, bool] = {}
    picks: dict[str, int] = {}
    for domain in domains:
        newcomers = set()
        details = _ratings.c["item_values", "item_events"] if domain == target else ()
        recent = select(_ratings.c.user_id, _ratings.c.item_times, *details).where(
            _ratings.c.domain_id == domain.id, _ratings.c.latest >= started
        )
        for row in chain.from_iterable(read_in_parts(connection, recent, USERS_PER_READ)):
            is_recent = np.frombuffer(row.item_times, TIME) >= started
            if is_recent.all():
                newcomers.add(row.user_id)
            if domain == target:
                picks[row.user_id] = int(np.count_nonzero(is_recent & _are_picks(row, target)))
        for user in read_sizes(connection, domain.id):
            known[user] = user not in newcomers or known.get(user, False)
    counts = np.array([picks.get(user, 0) for user in known], np.int64)
    return UserPicks(list(known), counts, np.array(list(known.values()), bool))


def _are_picks(row: Row[Any], domain: Domain) -> NDArray[np.bool_]:
    """A liked rating is a pick, and so is the heaviest event. With neither a scale nor events, all are."""
    values = np.frombuffer(row.item_values, VALUE)
    if domain.scale and not domain.counts:
        picked = values >= np.float32(domain.scale.low + _LIKED_FROM * (domain.scale.high - domain.scale.low))
    else:
        picked = values > 0 if domain.scale else np.full(len(values), not domain.events)
    if row.item_events and (heaviest := max(domain.events.values(), default=0)) > 0:
        picked |= domain.event_weights[np.frombuffer(row.item_events, EVENT)] == np.float32(heaviest)
    return picked
