"""The writes that a request makes. Each is one transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection, delete, select

from cdlcca_store import codes, orphans, times
from cdlcca_store.database import Database, schema
from cdlcca_store.domain import Domain
from cdlcca_store.domains import pick, read_domains
from cdlcca_store.errors import InvalidError
from cdlcca_store.ids import clean_id
from cdlcca_store.ratings import clocks, deletions, merge, rows
from cdlcca_store.ratings.admission import Admission
from cdlcca_store.ratings.batch import Batch, BatchOutcome, IgnoreReason
from cdlcca_store.ratings.changes import user_locks
from cdlcca_store.ratings.checking import checked_events, checked_times, checked_values
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.ratings.live import LiveRatings, Rating

_ratings = schema.ratings
_THE_USER = np.arange(1)


@dataclass(frozen=True)
class Written:
    """How many of a request's rows were `stored`, and how many were `ignored` for each reason."""

    stored: int
    ignored: dict[IgnoreReason, int]


class WritableRatings(LiveRatings):
    """The reads and the writes that a request makes.

    Args:
        database: The database.
        max_posted_items: How many undescribed items a domain may owe to requests alone.
    """

    def __init__(self, database: Database, max_posted_items: int) -> None:
        super().__init__(database)
        self._max_posted_items = max_posted_items

    def write(self, ratings: Iterable[Rating]) -> Written:
        """Merges all of the `ratings` with those that are stored, or none if one is not valid."""
        by_domain = defaultdict(list)
        for user, domain, item, value, moment, event in ratings:
            if value is not None and value != value:
                raise InvalidError("The rating is not a number.")
            by_domain[domain].append(
                Rating(clean_id(user, "user id"), domain, clean_id(item, "item id"), value, moment, event)
            )
        outcomes: list[tuple[Admission, BatchOutcome]] = []
        locks = user_locks({rating.user for some in by_domain.values() for rating in some})
        with self._database.write(*locks) as connection:
            domains, origin = read_domains(connection), clocks.Provenance(times.now(), is_request=True)
            for each in sorted((pick(domains, name) for name in by_domain), key=lambda domain: domain.id):
                batch = self._batch(connection, each, by_domain[each.name], origin.began)
                admission = Admission(self._database, each, origin)
                outcomes.append((admission, admission.admit(connection, batch)))
        for admission, late in [(admission, outcome.late) for admission, outcome in outcomes]:
            if late:
                with self._database.write(*user_locks(late.users)) as connection:
                    outcomes.append((admission, admission.admit_late(connection, late)))
        stored = sum(outcome.tally.added + outcome.tally.changed for _, outcome in outcomes)
        return Written(
            stored, dict(sum((outcome.reasons for _, outcome in outcomes), Counter[IgnoreReason]()))
        )

    def delete(self, user: str, domain: str, item: str, event: str | None = None) -> None:
        """Deletes what a user has of one item.

        The deletion is remembered even when there is nothing to delete, since a file may yet bring it.

        Args:
            user: The user's id.
            domain: The domain's name.
            item: The item's id.
            event: The name of the only kind of event to delete. With None, the rating and all events go.
        """
        user, item, database = clean_id(user, "user id"), clean_id(item, "item id"), self._database
        with database.write(*user_locks([user])) as connection:
            found, now = pick(read_domains(connection), domain), times.now()
            code = deletions.ANY_EVENT if event is None else found.event_code(event, even_if_gone=True)
            stored = rows.read_rows(database, connection, found.id, [user])
            doomed = stored.items == codes.find_codes(database, connection, found.id, [item]).get(item, -1)
            if event is not None:
                doomed &= stored.event_codes() == code
            if doomed.any():
                rows.write_rows(database, connection, found.id, [user], stored[~doomed], _THE_USER)
            elif not len(stored):
                earlier = deletions.read_deletions(database, connection, found.id, [user])
                if earlier.user_times[0] > times.UNDATED:
                    return  # nothing more is kept about someone who was deleted
            gone = (user, item, code, clocks.deletion_time(stored.times[doomed], now), now)
            deletions.remember_ratings(database, connection, found.id, [gone])

    def delete_user(self, user: str) -> None:
        """Removes the `user` from every domain, and keeps only a hash of the id with the time."""
        user = clean_id(user, "user id")
        with self._database.write(*user_locks([user])) as connection:
            theirs = self._everything_of(connection, user)
            orphans.suspect(self._database, connection, user, theirs)
            self._forget(connection, user, theirs, None)
        self._database.scrub()

    def merge_users(self, visitor: str, account: str) -> int:
        """Moves one user's ratings and events to another, in every domain, and deletes the first.

        Rows of the visitor's that are dated before now and arrive later go to the account too.

        Args:
            visitor: The id that is given up.
            account: The id that gains its history. Of two ratings of an item, the usual rule keeps one.

        Returns:
            How many ratings and events the visitor had.
        """
        visitor, account = clean_id(visitor, "user id"), clean_id(account, "user id")
        if visitor == account:
            raise InvalidError("A user cannot be merged into themselves: give two different ids.")
        with self._database.write(*user_locks([visitor, account])) as connection:
            theirs = self._everything_of(connection, visitor)
            for domain_id, moved in theirs.items():
                moved = replace(moved, arrivals=np.full(len(moved), times.now()))
                both = moved + rows.read_rows(self._database, connection, domain_id, [account])
                after = merge.in_order(merge.winners(both.ratings()) + both.only_events())
                rows.write_rows(self._database, connection, domain_id, [account], after, _THE_USER)
            self._forget(connection, visitor, theirs, account)
        self._database.scrub()
        return sum(map(len, theirs.values()))

    def _batch(self, connection: Connection, domain: Domain, ratings: list[Rating], now: int) -> Batch:
        users, _, items, values, moments, events = zip(*ratings, strict=True)
        checked = checked_values(values, domain), checked_times(moments, now), checked_events(events, domain)
        index_of = {user: index for index, user in enumerate(dict.fromkeys(users))}
        code_of = codes.assign_codes(
            self._database, connection, domain.id, list(set(items)), max_posted=self._max_posted_items
        )
        arrivals = Entries(
            np.array([index_of[user] for user in users], np.int32),
            np.array([code_of[item] for item in items], np.int32),
            *checked,
            np.full(len(ratings), now),
        )
        return Batch.of(list(index_of), arrivals)

    def _everything_of(self, connection: Connection, user: str) -> dict[int, Entries]:
        """By domain id."""
        domain_ids = connection.scalars(select(_ratings.c.domain_id).filter_by(user_id=user)).all()
        return {number: rows.read_rows(self._database, connection, number, [user]) for number in domain_ids}

    def _forget(
        self, connection: Connection, user: str, theirs: dict[int, Entries], account: str | None
    ) -> None:
        connection.execute(delete(_ratings).filter_by(user_id=user))
        had = np.concatenate([np.empty(0, np.int64), *(each.times for each in theirs.values())])
        deletions.remember_user(self._database, connection, user, had, times.now(), account)
