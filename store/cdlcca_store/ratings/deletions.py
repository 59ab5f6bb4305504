"""Remembers deletions, so that an old file or a resent request cannot undo them. It keeps no user's id."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, select, update

from cdlcca_store.database import Database, schema
from cdlcca_store.ratings import clocks
from cdlcca_store.ratings.changes import stamp_changes
from cdlcca_store.ratings.entries import Entries, locate
from cdlcca_store.times import UNDATED

ANY_EVENT = -1
"""In place of an event's code, it deletes all that a user has of an item."""

_users, _ratings = schema.deleted_users, schema.deleted_ratings
_OF_RATINGS = """
    SELECT gone.digest, items.code, gone.event, gone.time, gone.arrived FROM deleted_ratings AS gone
    JOIN items ON items.domain_id = gone.domain_id AND items.name = gone.item
    WHERE gone.domain_id = {:d} AND gone.digest
"""


def user_digest(user: str) -> str:
    """Returns the hash that stands for a deleted user's id."""
    return hashlib.sha256(user.encode()).hexdigest()


@dataclass(frozen=True)
class Deletions:
    """What some users have deleted in one domain.

    Attributes:
        user_times: For each user, the latest time that their own deletion covers; `UNDATED` for none.
        user_arrivals: When each was deleted.
        by_event: Deleted ratings and events, as sorted entries, by event code or `ANY_EVENT`.
        accounts: For the index of each user who was merged into another, that other's id.
    """

    user_times: NDArray[np.int64]
    user_arrivals: NDArray[np.int64]
    by_event: dict[int, Entries]
    accounts: dict[int, str]

    def keep_out(self, arrivals: Entries, origin: clocks.Provenance, now: int) -> NDArray[np.bool_]:
        """Returns a mask of the `arrivals` that a deletion covers, which includes undated ones.

        Their `origin` and the time `now` say how far their timestamps can be trusted.
        """

        def covered(
            times: clocks.Times, until: clocks.Times, made: clocks.Times, lead: int
        ) -> NDArray[np.bool_]:
            in_doubt = times <= (made + lead if lead else UNDATED)
            return in_doubt | ((times <= until) & ~clocks.overtakes(times, until, made, now))

        out = np.zeros(len(arrivals), bool)
        if (is_deleted := self.user_times > UNDATED).any():
            rows = np.flatnonzero(is_deleted[arrivals.users])
            users, times = arrivals.users[rows], arrivals.times[rows]
            until, made = self.user_times[users], self.user_arrivals[users]
            is_new = origin.is_request & clocks.follows_at_once(times, made, now) & (times != until)
            is_new &= ~np.isin(users, list(self.accounts))
            out[rows] = covered(times, until, made, origin.lead) & ~is_new
        for event, gone in self.by_event.items():
            rows = np.flatnonzero((event == ANY_EVENT) | (arrivals.event_codes() == max(event, 0)))
            found, places = locate(arrivals[rows], gone)
            times, made = arrivals.times[rows[found]], gone.arrival_times()[places]
            is_new = origin.is_request & clocks.follows_at_once(times, made, now)
            # Event 0 marks a rating that was corrected, which a file may well correct again.
            out[rows[found]] |= (
                covered(times, gone.times[places], made, origin.lead if event else 0) & ~is_new
            )
        return out


def read_deletions(
    database: Database, connection: Connection, domain_id: int, users: Sequence[str]
) -> Deletions:
    """Reads which users were deleted, and which of their ratings in one domain.

    Args:
        database: The database.
        connection: A transaction on it.
        domain_id: The domain.
        users: The users' ids.

    Returns:
        The deletions, which index the users in that order.
    """
    found = Deletions(np.full(len(users), UNDATED), np.full(len(users), UNDATED), {}, {})
    any_users, any_ratings = connection.exec_driver_sql(
        "SELECT EXISTS (SELECT 1 FROM deleted_users), EXISTS (SELECT 1 FROM deleted_ratings)"
    ).one()
    index_of = {
        user_digest(user): index for index, user in enumerate(users if any_users or any_ratings else ())
    }
    if any_users:
        sql = "SELECT digest, time, arrived, merged_into FROM deleted_users WHERE digest"
        for digest, time, arrived, account in database.fetch_in(connection, sql, list(index_of)):
            found.user_times[index_of[digest]], found.user_arrivals[index_of[digest]] = time, arrived
            if account is not None:
                found.accounts[index_of[digest]] = account
    if any_ratings:
        rows = database.fetch_in(connection, _OF_RATINGS.format(domain_id), list(index_of))
        table = np.array(sorted((index_of[digest], *rest) for digest, *rest in rows), np.int64).reshape(-1, 5)
        for event in np.unique(table[:, 2]).tolist():
            owners, items, _, times, arrivals = table[table[:, 2] == event].T
            values = np.full(len(times), np.nan, np.float32)
            found.by_event[event] = Entries(
                owners.astype(np.int32), items.astype(np.int32), values, times, None, arrivals
            )
    return found


def remember_ratings(
    database: Database, connection: Connection, domain_id: int, gone: Iterable[tuple[str, str, int, int, int]]
) -> None:
    """Records the deletion of some ratings.

    Args:
        database: The database.
        connection: A write transaction.
        domain_id: The ratings' domain.
        gone: For each deletion: the user, the item, the event's code, the latest time that it covers, and
            when it was made.
    """
    rows = [(user_digest(user), domain_id, *rest) for user, *rest in gone]
    into = "deleted_ratings (digest, domain_id, item, event, time, arrived)"
    database.insert(connection, into, rows, _or_extend("deleted_ratings", "digest, domain_id, item, event"))


def remember_user(
    database: Database, connection: Connection, user: str, had: clocks.Times, now: int, account: str | None
) -> None:
    """Records that a user is gone, and forgets their deletions of single ratings, which that covers.

    Args:
        database: The database.
        connection: A write that holds the locks of the user and of any account.
        user: The user's id, of which only a hash is kept.
        had: The times of all that they had.
        now: The present.
        account: The user that they were merged into, who takes over their deletions and their late rows.
    """
    digest = user_digest(user)
    columns = _ratings.c["domain_id", "item", "event", "time", "arrived"]
    earlier = connection.execute(delete(_ratings).filter_by(digest=digest).returning(*columns)).all()
    if account is not None:
        for domain_id, item, event, time, arrived in earlier:
            remember_ratings(database, connection, domain_id, [(account, item, event, time, arrived)])
    connection.execute(update(_users).filter_by(merged_into=user).values(merged_into=account))
    # If the id has gone before in another way, nobody can tell whose a late row is.
    before = connection.execute(select(_users.c.merged_into).filter_by(digest=digest)).first()
    heir = account if before is None or before.merged_into == account else None
    until = clocks.deletion_time(np.append(had, np.array([row.time for row in earlier], np.int64)), now)
    row = (digest, until, now, stamp_changes(connection, [user]), heir)
    rule = (
        _or_extend("deleted_users", "digest")
        + ", changed = excluded.changed, merged_into = excluded.merged_into"
    )
    database.insert(connection, "deleted_users (digest, time, arrived, changed, merged_into)", [row], rule)


def _or_extend(table: str, key: str) -> str:
    later = f"CASE WHEN excluded.time > {table}.time THEN excluded.time ELSE {table}.time END"
    return f"ON CONFLICT ({key}) DO UPDATE SET time = {later}, arrived = excluded.arrived"
