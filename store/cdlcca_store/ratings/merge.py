"""The one rule that decides which ratings and events of an item a user keeps. Arrays in, arrays out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.ratings.entries import Entries, locate

__all__ = ["Entries", "Tally", "difference", "in_order", "merged", "winners"]

_AGES = 2**60  # more microseconds than any date is from 1970


def merged(stored: Entries, arrivals: Entries) -> Entries:
    """Returns what users have once `arrivals` have joined what is `stored`.

    Of the entries with no event, `winners` keeps one a user and item. Every event is kept, but one that
    equals a stored event in user, item, name and time is that event again. An arrival with both a value
    and an event counts as a rating and as an event.

    Args:
        stored: An earlier result of this function, or no entries, such as `arrivals[:0]`.
        arrivals: New entries, in order of arrival.

    Returns:
        The entries, sorted by user, item, time and event.
    """
    if stored.events is None and arrivals.events is None:
        return winners(stored + arrivals)
    ratings, events = winners(stored.ratings() + arrivals.ratings()), _union(stored, arrivals)
    return in_order(ratings + events) if len(ratings) else events


def winners(arrivals: Entries) -> Entries:
    """Returns one of the `arrivals` for each user and item, sorted.

    An entry with a value beats one without. After that the later time wins, and then the later row.
    """
    if len(arrivals) < 2:
        return arrivals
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


def in_order(entries: Entries) -> Entries:
    """Returns all of the `entries`, sorted by user, item, time and event."""
    return entries[np.argsort(_sort_keys(entries))] if len(entries) else entries


def _sort_keys(entries: Entries) -> NDArray[np.int64]:
    """Numbers that sort as user, item, time and event do. One sort of them is far quicker than a lexsort."""
    keys = np.zeros(len(entries), np.int64)
    for column in (entries.users, entries.items, _ranks(entries.times), entries.event_codes()):
        width = int(column.max()) + 1
        if (int(keys.max()) + 1) * width >= 2**63:
            keys = _ranks(keys)
        keys = keys * width + column
    return keys


def _ranks(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each number's place among the distinct ones. A log is usually in order of time, and needs no sort."""
    if (numbers[1:] >= numbers[:-1]).all():
        return np.concatenate([[0], np.cumsum(numbers[1:] != numbers[:-1])])
    return np.unique(numbers, return_inverse=True)[1]


def _union(stored: Entries, arrivals: Entries) -> Entries:
    """The events of both. One that is repeated comes as often as in the one that has it more often."""
    old, new = stored.only_events(), arrivals.only_events()
    both = old + new
    if not len(old) or not len(new):
        return in_order(new) if len(new) else old
    keys = _sort_keys(both)
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    ends = np.append(starts[1:], len(order))
    from_stored = np.add.reduceat(order < len(old), starts, dtype=np.int64)
    wanted = np.maximum(from_stored, ends - starts - from_stored)
    # The last of each run are the arrivals, which know when the event was last sent.
    return both[order[np.arange(len(order)) >= np.repeat(ends - wanted, ends - starts)]]


@dataclass
class Tally:
    """What became of the rows of an import or a request."""

    added: int = 0
    changed: int = 0
    ignored: int = 0
    """Rows that changed nothing: repeated, older than what is stored, or deleted."""
    removed: int = 0

    def __add__(self, other: Self) -> Self:
        return replace(self, **{name: count + getattr(other, name) for name, count in vars(self).items()})


def difference(before: Entries, after: Entries, user_count: int) -> tuple[Tally, NDArray[np.intp]]:
    """Compares two results of `merged`.

    Args:
        before: What some users had.
        after: What they have now.
        user_count: How many users the entries index.

    Returns:
        The counts of entries added, changed and removed, and the users whose entries differ.
    """
    if before.is_same(after):
        return Tally(), np.empty(0, np.intp)
    touched = np.diff(before.bounds(user_count)) != np.diff(after.bounds(user_count))
    if not len(before):
        return Tally(added=len(after)), np.flatnonzero(touched)
    if not touched.all():
        old, new = before[~touched[before.users]], after[~touched[after.users]]
        touched[old.users[~old.equals(new)]] = True
    old, new = before.ratings(), after.ratings()
    kept, places = locate(old, new)
    changed = int(np.count_nonzero(~old[kept].equals(new[places])))
    removed = len(old) - len(places)
    if before.events is not None:
        old, new = before[touched[before.users]], after[touched[after.users]].only_events()
        removed += len(_union(old, new)) - len(new)
    return Tally(len(after) - len(before) + removed, changed, 0, removed), np.flatnonzero(touched)
