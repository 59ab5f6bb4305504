"""Removes the items that only deleted users ever rated, and that no catalogue describes.

A user's deletion only notes their items as suspects, because telling whether anyone else has an item takes
a pass over the domain. An item that goes keeps its code, which models hold, but gives up its name.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Text, cast, delete, literal, select, update

from cdlcca_store.database import Database, schema
from cdlcca_store.ratings import rows
from cdlcca_store.ratings.changes import EVERY_USER, read_changes, read_cursor
from cdlcca_store.ratings.deletions import user_digest
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.ratings.rows import USERS_PER_READ
from cdlcca_store.revision import announce

_ITEMS_PER_STEP = 5000
_NO_NAME = "\x01"  # no id has a control character, so this and a code is never a real item's name
_suspects, _items, _ratings, _deleted = (
    schema.suspect_items,
    schema.items,
    schema.ratings,
    schema.deleted_ratings,
)


def suspect(database: Database, connection: Connection, user: str, theirs: Mapping[int, Entries]) -> None:
    """Notes a deleted user's items as suspects, for `remove_orphans` to check later.

    Args:
        database: The database.
        connection: The write transaction that deletes the user.
        user: The user's id. Items whose ratings they deleted earlier are noted too.
        theirs: The user's entries, by domain id.
    """
    named = (_items.c.domain_id == _deleted.c.domain_id) & (_items.c.name == _deleted.c.item)
    taken_back = select(*_items.c["domain_id", "code"]).where(named, _deleted.c.digest == user_digest(user))
    found = set(map(tuple, connection.execute(taken_back)))
    found.update(
        (domain_id, code) for domain_id, entries in theirs.items() for code in entries.items.tolist()
    )
    database.lock(connection, ["suspect items"])
    database.insert(connection, "suspect_items (domain_id, code)", sorted(found), "ON CONFLICT DO NOTHING")


def remove_orphans(database: Database) -> None:
    """Removes from `database` each suspect item that nobody has rated and no catalogue describes.

    The caller keeps imports out, since they take codes before they use them.
    """
    for (domain_id,) in database.fetch("SELECT DISTINCT domain_id FROM suspect_items"):
        with database.read() as connection:
            cursor = read_cursor(connection)
            query = select(_suspects.c.code).filter_by(domain_id=domain_id)
            suspects = np.array(connection.scalars(query).all(), np.int32)
            unrated = _unrated(connection, domain_id, suspects)
        users_went = False
        for start in range(0, len(suspects), _ITEMS_PER_STEP):
            some = suspects[start : start + _ITEMS_PER_STEP]
            with database.write_in_turn(*EVERY_USER) as connection:
                changes = read_changes(connection, cursor)
                cursor, since = changes.cursor, rows.read_rows(database, connection, domain_id, changes.users)
                unrated = np.setdiff1d(unrated, since.items)
                _remove(connection, domain_id, np.intersect1d(some, unrated).tolist())
                # A user who was deleted meanwhile may have been the last to have one of these.
                users_went |= bool(changes.deleted)
                settled = np.intersect1d(some, unrated) if users_went else some
                here = delete(_suspects).filter_by(domain_id=domain_id)
                connection.execute(here.where(_suspects.c.code.in_(settled.tolist())))
        if len(unrated):
            database.scrub()


def _unrated(connection: Connection, domain_id: int, suspects: NDArray[np.int32]) -> NDArray[np.int32]:
    """The pass ends as soon as every suspect has been met."""
    query = select(_ratings.c.item_codes).filter_by(domain_id=domain_id)
    with connection.execute(query.execution_options(yield_per=USERS_PER_READ)) as result:
        for part in result.scalars().partitions():
            suspects = suspects[~np.isin(suspects, np.frombuffer(b"".join(part), rows.CODE), kind="table")]
            if not len(suspects):
                break
    return suspects


def _remove(connection: Connection, domain_id: int, codes: Sequence[int]) -> None:
    undescribed = (_items.c.domain_id == domain_id) & _items.c.code.in_(codes) & (_items.c.listed == 0)
    if connection.scalar(select(_items.c.code).where(undescribed).limit(1)) is not None:
        revision = announce(connection, "items").items
        no_name = literal(_NO_NAME) + cast(_items.c.code, Text)
        gone = {"name": no_name, "removed": True, "hidden": True, "listed": revision}
        connection.execute(update(_items).where(undescribed).values(gone))
