"""Takes entries out of every user's row in a domain, in short steps, so that the service goes on writing."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.database import Database
from cdlcca_store.ratings import rows
from cdlcca_store.ratings.changes import EVERY_USER, user_locks
from cdlcca_store.ratings.entries import Entries

ROW_COST = 25
"""Writing a user's row takes as long as merging this many ratings."""

_RATINGS_PER_STEP = 200_000


def remove_entries(database: Database, domain_id: int, doomed: Callable[[Entries], NDArray[np.bool_]]) -> int:
    """Removes some entries from every user's row in a domain.

    Args:
        database: The database.
        domain_id: The domain.
        doomed: Takes entries, and returns a mask of those to remove.

    Returns:
        How many entries were removed.
    """
    with database.write_in_turn(*EVERY_USER):
        pass  # a write that is under way may not know yet that such entries are unwanted
    with database.read() as connection:
        sizes = rows.read_sizes(connection, domain_id)
    everyone, removed = list(sizes), 0
    for first, last in pairwise(cuts(np.fromiter(sizes.values(), np.int64) + ROW_COST, _RATINGS_PER_STEP)):
        with database.read() as connection:
            stored = rows.read_rows(database, connection, domain_id, everyone[first:last])
        if users := [everyone[first + index] for index in np.unique(stored.users[doomed(stored)]).tolist()]:
            with database.write_in_turn(*user_locks(users)) as connection:
                stored = rows.read_rows(database, connection, domain_id, users)
                going = doomed(stored)
                touched = np.unique(stored.users[going]).astype(np.intp)
                rows.write_rows(database, connection, domain_id, users, stored[~going], touched)
            removed += int(going.sum())
    return removed


def cuts(work: NDArray[np.int64], per_step: int) -> list[int]:
    """Returns the bounds that cut a list into runs of about `per_step` work, given each member's `work`."""
    changes = np.flatnonzero(np.diff(np.cumsum(work) // per_step)) + 1
    return [0, *changes.tolist(), len(work)] if len(work) else []
