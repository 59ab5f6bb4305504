"""Reads ratings as the service needs them: a request's worth at a time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from cdlcca_store import codes, times
from cdlcca_store.database import Database, schema
from cdlcca_store.domains import pick, read_domains
from cdlcca_store.ids import clean_id
from cdlcca_store.ratings import rows
from cdlcca_store.ratings.admission import expired
from cdlcca_store.ratings.rows import CODE, EVENT, TIME, VALUE
from cdlcca_store.scale import as_written

_ratings = schema.ratings
_TIMES_IF_DATED = "CASE WHEN latest IS NOT NULL THEN item_times END"


class Rating(NamedTuple):
    """One rating or event, by name.

    Attributes:
        user: The user's id.
        domain: The domain's name.
        item: The item's id.
        rating: The value. None means "seen, not rated".
        timestamp: When it happened. None means now in a write, and undated in a read.
        event: The name of one of the domain's events, or None.
    """

    user: str
    domain: str
    item: str
    rating: float | None = None
    timestamp: datetime | None = None
    event: str | None = None


class Profile(NamedTuple):
    """A user's ratings in one domain, sorted by item code and then by time.

    Attributes:
        token: A number that changes whenever the ratings do.
        items: Item codes. One repeats only in a domain with events.
        values: Ratings, with NaN for "seen, not rated".
        times: Microseconds, with `UNDATED` for none. None unless they were asked for and one is dated.
        events: Event codes, with 0 for no event. None if the user has no event in the domain.
    """

    token: int
    items: NDArray[np.int32]
    values: NDArray[np.float32]
    times: NDArray[np.int64] | None = None
    events: NDArray[np.uint8] | None = None


class LiveRatings:
    """Reads a few users' ratings at a time from a `database`, as a request needs them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def profiles(self, user: str, *, times: bool = False) -> dict[int, Profile]:
        """Returns one user's profiles by domain id, as `profiles_of` gives them."""
        return self.profiles_of([user], times=times)[user]

    def profiles_of(self, users: Sequence[str], *, times: bool = False) -> dict[str, dict[int, Profile]]:
        """Reads a few users' ratings in one query.

        Args:
            users: Ids that have been through `clean_id`.
            times: Whether to read the times too, which doubles the bytes.

        Returns:
            For each user, a profile by the id of each domain in which they have a rating.
        """
        found: dict[str, dict[int, Profile]] = {user: {} for user in users}
        columns = f"token, item_codes, item_values, {_TIMES_IF_DATED if times else 'NULL'}, item_events"
        for user, domain_id, token, items, values, dates, events in self._fetch(columns, users):
            found[user][domain_id] = Profile(
                token,
                np.frombuffer(items, CODE),
                np.frombuffer(values, VALUE),
                np.frombuffer(dates, TIME) if dates else None,
                np.frombuffer(events, EVENT) if events else None,
            )
        return found

    def tokens_of(self, users: Sequence[str]) -> dict[str, dict[int, int]]:
        """Returns each of the `users`' tokens by domain id. A token changes whenever the ratings do."""
        found: dict[str, dict[int, int]] = {user: {} for user in users}
        for user, domain_id, token in self._fetch("token", users):
            found[user][domain_id] = token
        return found

    def of_user(self, user: str, domain: str | None = None) -> list[Rating]:
        """Returns a user's ratings and events, in one `domain` or in all, sorted by domain, item and time."""
        user, found = clean_id(user, "user id"), []
        with self._database.read() as connection:
            domains = read_domains(connection)
            for each in domains.values() if domain is None else [pick(domains, domain)]:
                stored = rows.read_rows(self._database, connection, each.id, [user])
                stored = stored[~expired(stored, each, times.now())]
                names = codes.find_names(
                    self._database, connection, each.id, np.unique(stored.items).tolist()
                )
                events = (None, *each.event_names)
                for code, value, time, event in zip(
                    stored.items.tolist(),
                    stored.values,
                    stored.times.tolist(),
                    stored.event_codes().tolist(),
                    strict=True,
                ):
                    moment = None if time == times.UNDATED else times.to_datetime(time)
                    found.append(
                        Rating(user, each.name, names[code], as_written(value), moment, events[event])
                    )
        return sorted(found, key=lambda rating: (rating.domain, rating.item))

    def users_starting(self, prefix: str, count: int, domain: str | None = None) -> list[str]:
        """Returns the first `count` user ids that start with `prefix`, in order.

        Only users with a rating count: in `domain` if it is given, and otherwise in any.
        """
        user, domain_id = _ratings.c.user_id, _ratings.c.domain_id
        query = select(user).distinct().where(user >= prefix, _ratings.c.size > 0).order_by(user).limit(count)
        with self._database.read() as connection:
            if domain is None:  # a deleted domain's rows may not have been cleared yet
                query = query.where(domain_id.not_in(select(schema.domains.c.id).filter_by(name=None)))
            else:
                query = query.where(domain_id == pick(read_domains(connection), domain).id)
            return [found for found in connection.scalars(query) if found.startswith(prefix)]

    def _fetch(self, columns: str, users: Sequence[str]) -> list[Any]:
        marks = ", ".join([self._database.placeholder] * len(users))
        sql = f"SELECT user_id, domain_id, {columns} FROM ratings WHERE user_id IN ({marks}) AND size > 0"
        return self._database.fetch(sql, users) if users else []
