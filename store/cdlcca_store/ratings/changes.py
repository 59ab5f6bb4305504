"""The change feed: whose ratings have changed since a given moment.

Users fall into groups that share a lock, so the writes to one group commit one after another. A write
is counted in one of the groups that it has locked, and its rows carry that group and its count. A cursor is
every group's count at one moment. So no write can commit behind a cursor, however long its transaction took.
"""

import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from cdlcca_store.database.schema import USER_GROUPS

Cursor = tuple[int, ...]
"""A moment in the change feed. It names nobody, and stays valid through a backup and a restore."""

_USERS_IN_EVERY_GROUP = 1000  # So many users all but surely reach every group.
_COUNT_BITS = 48

EVERY_USER = tuple(f"users {group}" for group in range(USER_GROUPS))
"""The locks that keep out every write of ratings."""


@dataclass(frozen=True)
class Changes:
    """What happened after one cursor, up to the next.

    Attributes:
        users: Those whose ratings changed in any domain, sorted. Some may have none left.
        deleted: The `user_digest` of each user who was deleted or merged into another. One who has
            rated again since is among `users` too.
        cursor: What to ask with next time.
    """

    users: list[str]
    deleted: list[str]
    cursor: Cursor


def user_locks(users: Collection[str]) -> set[str]:
    """Returns what a transaction must lock to change these users' rows, even rows that do not exist yet."""
    groups = range(USER_GROUPS) if len(users) > _USERS_IN_EVERY_GROUP else _groups(users)
    return {EVERY_USER[group] for group in groups}


def stamp_changes(connection: Connection, users: Sequence[str]) -> int:
    """Counts a write that holds the locks of these `users`, and returns the stamp for all of their rows.

    Any of their groups would do. The last one puts a large write's rows at the end of the index of changes,
    where they are the cheapest to add.
    """
    group = max(_groups(users[:_USERS_IN_EVERY_GROUP]))
    sql = f"UPDATE change_counters SET writes = writes + 1 WHERE user_group = {group:d} RETURNING writes"
    return _stamp(group, connection.exec_driver_sql(sql).scalar_one())


def read_cursor(connection: Connection) -> Cursor:
    """Returns the moment that `connection` sees."""
    return tuple(
        connection.exec_driver_sql("SELECT writes FROM change_counters ORDER BY user_group").scalars()
    )


def read_changes(connection: Connection, since: Sequence[int]) -> Changes:
    """Returns the changes after the cursor `since`, up to the moment that `connection` sees.

    It walks two indexes.
    """
    cursor = read_cursor(connection)

    def changed(column: str, table: str) -> list[str]:
        sql = _select_changed(column, table, since, cursor)
        return sorted(set(connection.exec_driver_sql(sql).scalars())) if sql else []

    return Changes(changed("user_id", "ratings"), changed("digest", "deleted_users"), cursor)


def count_changes(connection: Connection, since: Sequence[int]) -> dict[str, int]:
    """By domain, how many users' ratings changed after the cursor `since`. Deleted users are not counted."""
    if not (rows := _select_changed("domain_id", "ratings", since, read_cursor(connection))):
        return {}
    counted = connection.exec_driver_sql(
        f"SELECT name, users FROM (SELECT domain_id, count(*) AS users FROM ({rows}) AS changes "
        "GROUP BY domain_id) AS counts JOIN domains ON id = domain_id WHERE name IS NOT NULL"
    )
    return {row.name: row.users for row in counted}


def _select_changed(column: str, table: str, since: Sequence[int], until: Cursor) -> str:
    """The SQL for the rows that were written between two cursors. It is empty if those are the same."""
    spans = (
        # A count that has gone back belongs to another history, as after a restore, so all of it is new.
        f"changed BETWEEN {_stamp(group, then + 1 if then < count else 0):d} AND {_stamp(group, count):d}"
        for group, (then, count) in enumerate(zip(since, until, strict=True))
        if then != count
    )
    return " UNION ALL ".join(f"SELECT {column} FROM {table} WHERE {span}" for span in spans)


def _groups(users: Iterable[str]) -> set[int]:
    return {zlib.crc32(user.encode()) % USER_GROUPS for user in users}


def _stamp(group: int, writes: int) -> int:
    return group << _COUNT_BITS | writes
