"""Each user's latest entries, in order of time."""

import numpy as np

from cdlcca_models.kernels.arrays import Positions, Vector
from cdlcca_models.kernels.compiled import kernel, step


@step
def _insert(entries: Positions, first: int, last: int, entry: int, times: Positions) -> None:
    """Puts an entry among entries[first:last], which run from the latest back. entries[last] is lost."""
    while last > first and times[entries[last - 1]] < times[entry]:
        entries[last] = entries[last - 1]
        last -= 1
    entries[last] = entry


@kernel
def latest(
    indptr: Positions, times: Positions, users: int, limit: int
) -> tuple[Positions, Positions, Vector]:
    """Merges each user's latest entries from several matrices, which stand one below the other.

    Args:
        indptr: Where each row starts. Every matrix has a row for each user.
        times: The time of each entry.
        users: The number of users.
        limit: The most entries to take from each row.

    Returns:
        Where each user's run starts; the entries, the latest first; and the place of each in its run. Entries
        of one time share the middle of their places, because their order means nothing.
    """
    total = 0
    for row in range(len(indptr) - 1):
        total += min(indptr[row + 1] - indptr[row], limit)
    starts, entries, stop = np.zeros(users + 1, np.int64), np.empty(total, np.int64), 0
    places = np.empty(total, np.float32)
    for user in range(users):
        start = stop
        for row in range(user, len(indptr) - 1, users):
            first = stop
            for entry in range(indptr[row], indptr[row + 1]):
                if stop - first < limit:
                    stop += 1
                elif times[entry] <= times[entries[stop - 1]]:
                    continue
                _insert(entries, first, stop - 1, entry, times)
            for place in range(first, stop):
                _insert(entries, start, place, entries[place], times)
        tied = start
        for place in range(start + 1, stop + 1):
            if place == stop or times[entries[place]] != times[entries[tied]]:
                places[tied:place] = (tied + place - 1) / 2 - start
                tied = place
        starts[user + 1] = stop
    return starts, entries, places
