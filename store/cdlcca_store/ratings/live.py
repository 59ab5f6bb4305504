"""Ratings as the service meets them: a request's worth at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, select

from cdlcca_store import codes, times
from cdlcca_store.database import Database, schema
from cdlcca_store.domains import Domain, pick, read_domains
from cdlcca_store.errors import InvalidError
from cdlcca_store.ratings import merge, rows
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.ratings.rows import CODE, TIME, VALUE
from cdlcca_store.words import as_written, clean_id, off_scale_reason, on_scale

_ratings = schema.ratings


class Rating(NamedTuple):
    user: str
    domain: str
    item: str
    rating: float | None = None
    """None means "seen, not rated"."""
    timestamp: datetime | None = None
    """None means now in a write, and undated in a read."""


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
    def __init__(self, database: Database) -> None:
        self._database = database

    def profiles(self, user: str, *, times: bool = False) -> dict[int, Profile]:
        """One user's profiles by domain id, as `profiles_of` gives them."""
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
        columns = f"token, item_codes, item_values, {'item_times' if times else 'NULL'}"
        for user, domain_id, token, items, values, dates in self._fetch(columns, users):
            found[user][domain_id] = Profile(
                token, np.frombuffer(items, CODE), np.frombuffer(values, VALUE), rows.dated(dates)
            )
        return found

    def tokens_of(self, users: Sequence[str]) -> dict[str, dict[int, int]]:
        found: dict[str, dict[int, int]] = {user: {} for user in users}
        for user, domain_id, token in self._fetch("token", users):
            found[user][domain_id] = token
        return found

    def of_user(self, user: str, domain: str | None = None) -> list[Rating]:
        """Sorted by domain and item."""
        user, found = clean_id(user, "user id"), []
        with self._database.read() as connection:
            domains = read_domains(connection)
            for each in domains.values() if domain is None else [pick(domains, domain)]:
                live = rows.read_rows(self._database, connection, each.id, [user]).live
                names = codes.find_names(self._database, connection, each.id, live.items.tolist())
                for code, value, time in zip(
                    live.items.tolist(), live.values, live.times.tolist(), strict=True
                ):
                    moment = None if time == times.UNDATED else times.to_datetime(time)
                    found.append(Rating(user, each.name, names[code], as_written(value), moment))
        return sorted(found)

    def users_starting(self, prefix: str, count: int, domain: str | None = None) -> list[str]:
        """The first ids with that prefix, in order, of users who have a rating. It walks an index."""
        user = _ratings.c.user_id
        query = select(user).distinct().where(user >= prefix, _ratings.c.size > 0).order_by(user).limit(count)
        with self._database.read() as connection:
            if domain is not None:
                query = query.where(_ratings.c.domain_id == pick(read_domains(connection), domain).id)
            return [found for found in connection.scalars(query) if found.startswith(prefix)]

    def write(self, ratings: Iterable[Rating]) -> int:
        """Merges all of the ratings or none, and returns how many there were."""
        by_domain = defaultdict(list)
        for user, domain, item, value, moment in ratings:
            if value is not None and value != value:
                raise InvalidError("The rating is not a number.")
            by_domain[domain].append(
                Rating(clean_id(user, "user id"), domain, clean_id(item, "item id"), value, moment)
            )
        locks = rows.user_locks(rating.user for batch in by_domain.values() for rating in batch)
        with self._database.write(*locks) as connection:
            domains = read_domains(connection)
            for each in sorted((pick(domains, name) for name in by_domain), key=lambda domain: domain.id):
                self._merge(connection, each, by_domain[each.name])
        return sum(map(len, by_domain.values()))

    def delete(self, user: str, domain: str, item: str) -> None:
        """Remembered even when there is no such rating, since a file may yet bring one."""
        user, item = clean_id(user, "user id"), clean_id(item, "item id")
        with self._database.write(*rows.user_locks([user])) as connection:
            domain_id = pick(read_domains(connection), domain).id
            code = codes.assign_codes(self._database, connection, domain_id, [item])[item]
            stored = rows.read_rows(self._database, connection, domain_id, [user])
            doomed = stored.live.items == code
            deletion = Entries(
                np.zeros(1, CODE),
                np.full(1, code, CODE),
                np.full(1, np.nan, VALUE),
                np.full(1, _deletion_time(stored.live.times[doomed]), TIME),
            )
            after = replace(
                stored, live=stored.live[~doomed], deletions=merge.winners(stored.deletions + deletion)
            )
            rows.write_rows(self._database, connection, after, np.arange(1))

    def delete_user(self, user: str) -> None:
        """Removes the user from every domain, and keeps only a hash of the id with the time."""
        user = clean_id(user, "user id")
        theirs = _ratings.c.user_id == user
        with self._database.write(*rows.user_locks([user])) as connection:
            packed = connection.execute(select(*_ratings.c["item_times", "deleted_times"]).where(theirs))
            known = np.frombuffer(b"".join(blob for row in packed for blob in row), TIME)
            earlier = rows.read_user_deletions(self._database, connection, [user])
            connection.execute(delete(_ratings).where(theirs))
            self._database.insert(
                connection,
                "deleted_users (digest, time)",
                [(rows.user_digest(user), _deletion_time(np.concatenate([known, earlier])))],
                "ON CONFLICT (digest) DO UPDATE SET time = excluded.time",
            )
        self._database.scrub()

    def _fetch(self, columns: str, users: Sequence[str]) -> list[Any]:
        marks = ", ".join([self._database.placeholder] * len(users))
        sql = f"SELECT user_id, domain_id, {columns} FROM ratings WHERE user_id IN ({marks}) AND size > 0"
        return self._database.fetch(sql, users) if users else []

    def _merge(self, connection: Connection, domain: Domain, ratings: list[Rating]) -> None:
        index_of = {user: index for index, user in enumerate(dict.fromkeys(each.user for each in ratings))}
        code_of = codes.assign_codes(
            self._database, connection, domain.id, list({each.item for each in ratings})
        )
        arrivals = Entries(
            np.array([index_of[each.user] for each in ratings], CODE),
            np.array([code_of[each.item] for each in ratings], CODE),
            checked_values([each.rating for each in ratings], domain),
            _checked_times(ratings),
        )
        users = list(index_of)
        stored = rows.read_rows(self._database, connection, domain.id, users)
        user_deletions = rows.read_user_deletions(self._database, connection, users)
        deleted_at = merge.deletion_times(arrivals, stored.deletions, user_deletions)
        # "Now" is after every deletion so far, even one that a faster clock dated.
        undated = arrivals.times == times.UNDATED
        arrivals.times[undated] = np.maximum(times.now(), deleted_at[undated] + 1)
        merged = merge.winners(stored.live + arrivals[merge.outlives(arrivals, deleted_at)])
        changed = merge.difference(stored.live, merged, len(users)).users
        rows.write_rows(self._database, connection, replace(stored, live=merged), changed)


def checked_values(ratings: list[float | None], domain: Domain) -> NDArray[np.float32]:
    given = [np.nan if rating is None else rating for rating in ratings]
    values, off = on_scale(given, domain.scale)
    if off.any():
        raise InvalidError(f"In {domain.name}: {off_scale_reason(given[off.argmax()], domain.scale)}")
    return values


def _checked_times(ratings: list[Rating]) -> NDArray[np.int64]:
    stamps = np.array(
        [times.from_datetime(each.timestamp) if each.timestamp else times.UNDATED for each in ratings], TIME
    )
    if (wrong := times.out_of_range(stamps)).any():
        raise InvalidError(times.out_of_range_reason(stamps[wrong.argmax()]))
    return stamps


def _deletion_time(deleted: NDArray[np.int64]) -> int:
    """Covers what is deleted, but not this second: many clients date a new rating in whole seconds."""
    return int(deleted.max(initial=times.now() // times.SECOND * times.SECOND - 1))
