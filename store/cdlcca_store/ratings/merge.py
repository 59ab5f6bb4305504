"""The one rule that decides which rating of an item a user keeps. Arrays in, arrays out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.times import UNDATED

_AGES = 2**60  # more microseconds than any date is from 1970


@dataclass(frozen=True)
class Entries:
    """Ratings of several users in one domain, as parallel arrays."""

    users: NDArray[np.int32]
    """Indices into a list of ids that the caller keeps."""
    items: NDArray[np.int32]
    values: NDArray[np.float32]
    """NaN means "seen, not rated"."""
    times: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, which: NDArray[Any] | slice) -> Self:
        return type(self)(self.users[which], self.items[which], self.values[which], self.times[which])

    def __add__(self, later: Self) -> Self:
        if not len(self):
            return later
        return type(self)(
            np.concatenate([self.users, later.users]),
            np.concatenate([self.items, later.items]),
            np.concatenate([self.values, later.values]),
            np.concatenate([self.times, later.times]),
        )

    def keys(self) -> NDArray[np.int64]:
        """One number for each pair of user and item, which sorts by user and then by item."""
        return self.users.astype(np.int64) << 32 | self.items

    def bounds(self, user_count: int) -> NDArray[np.intp]:
        """Where each user's entries start, and the last one's end, when they are sorted by user."""
        return np.searchsorted(self.users, np.arange(user_count + 1, dtype=np.int32))


def winners(arrivals: Entries) -> Entries:
    """One entry a user and item, sorted. A value beats none; then the later time; then the later row."""
    keys = arrivals.keys()
    disorder = np.count_nonzero(keys[1:] <= keys[:-1])
    if not disorder:
        return arrivals
    # The stable sort is quick at joining sorted runs, and the default one at everything else.
    order = np.argsort(keys, kind="stable" if disorder < 8 else None)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    if len(starts) < len(order):
        strength = (np.maximum(arrivals.times, -_AGES) + _AGES * 2 * ~np.isnan(arrivals.values))[order]
        strongest = np.repeat(np.maximum.reduceat(strength, starts), np.diff(starts, append=len(order)))
        order = np.maximum.reduceat(np.where(strength == strongest, order, -1), starts)
    return arrivals[order]


def locate(wanted: Entries, among: Entries) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which of `wanted` have their user and item in the sorted `among`, and where those are."""
    if not len(among):
        return np.zeros(len(wanted), dtype=bool), np.empty(0, dtype=np.intp)
    keys, sought = among.keys(), wanted.keys()
    places = np.searchsorted(keys, sought).clip(max=len(keys) - 1)
    found = keys[places] == sought
    return found, places[found]


def deletion_times(
    entries: Entries, deletions: Entries, user_deletions: NDArray[np.int64]
) -> NDArray[np.int64]:
    """For each entry, when its user or its rating was last deleted; `UNDATED` for never."""
    times = user_deletions[entries.users]
    found, places = locate(entries, deletions)
    times[found] = np.maximum(times[found], deletions.times[places])
    return times


def outlives(entries: Entries, deleted_at: NDArray[np.int64]) -> NDArray[np.bool_]:
    """A deletion keeps out whatever is not newer than it, undated rows included."""
    return np.equal(deleted_at, UNDATED) | (entries.times > deleted_at)


@dataclass(frozen=True)
class Difference:
    added: int
    changed: int
    removed: int
    users: NDArray[np.intp]
    """Those whose rows must be written again."""


def difference(before: Entries, after: Entries, user_count: int) -> Difference:
    kept, places = locate(before, after)
    old, new = before[kept], after[places]
    both_unrated = np.isnan(old.values) & np.isnan(new.values)
    changed = (old.times != new.times) | ((old.values != new.values) & ~both_unrated)
    touched = np.diff(before.bounds(user_count)) != np.diff(after.bounds(user_count))
    touched[old.users[changed]] = touched[before.users[~kept]] = True
    return Difference(
        len(after) - len(old), int(changed.sum()), len(before) - len(old), np.flatnonzero(touched)
    )
