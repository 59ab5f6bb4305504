"""Ratings and events of several users, as parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.times import UNDATED

_FILLS = {"events": np.uint8(0), "arrivals": np.int64(UNDATED)}


@dataclass(frozen=True)
class Entries:
    """Ratings and events of several users in one domain.

    Attributes:
        users: Indices into a list of ids that the caller keeps.
        items: Item codes.
        values: Ratings, with NaN for "seen, not rated".
        times: Microseconds, with `UNDATED` for none.
        events: Event codes, with 0 for no event. None stands for all 0.
        arrivals: When the store received each entry, with `UNDATED` where that is not on record.
    """

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[np.float32]
    times: NDArray[np.int64]
    events: NDArray[np.uint8] | None = None
    arrivals: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, which: NDArray[Any] | slice) -> Self:
        return type(self)(**{name: each[which] for name, each in vars(self).items() if each is not None})

    def __add__(self, later: Self) -> Self:
        return self.joined([self, later]) if len(self) else later

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Returns the entries of one or more `parts`, one after another."""
        names = {name for part in parts for name, each in vars(part).items() if each is not None}
        return cls(**{name: np.concatenate([part._filled(name) for part in parts]) for name in names})

    def keys(self) -> NDArray[np.int64]:
        """Returns one number for each pair of user and item, which sorts by user and then by item."""
        return self.users.astype(np.int64) << 32 | self.items

    def bounds(self, user_count: int) -> NDArray[np.intp]:
        """Returns where each user's entries start, and the last one's end, when they are sorted by user."""
        return np.searchsorted(self.users, np.arange(user_count + 1, dtype=np.int32))

    def event_codes(self) -> NDArray[np.uint8]:
        """Returns the `events`, with zeros in place of None."""
        return self._filled("events")

    def arrival_times(self) -> NDArray[np.int64]:
        """Returns the `arrivals`, all `UNDATED` in place of None."""
        return self._filled("arrivals")

    def ratings(self) -> Self:
        """Returns the entries that have a value or no event, without their events."""
        if self.events is None:
            return self
        return replace(self, events=None)[(self.events == 0) | ~np.isnan(self.values)]

    def only_events(self) -> Self:
        """Returns the entries that have an event, without their values."""
        if self.events is None:
            return self[:0]
        found = self if self.events.all() else self[self.events > 0]
        return replace(found, values=np.full(len(found), np.nan, np.float32))

    def equals(self, other: Self) -> NDArray[np.bool_]:
        """Returns whether each entry has the item, value, time and event of the one at its
        place in `other`.
        """
        same_value = (self.values == other.values) | (np.isnan(self.values) & np.isnan(other.values))
        same_event = self.event_codes() == other.event_codes()
        return np.asarray((self.items == other.items) & (self.times == other.times) & same_value & same_event)

    def is_same(self, other: Self) -> bool:
        """Returns whether `other` holds the very same entries, whenever they arrived."""
        return np.array_equal(self.users, other.users) and bool(self.equals(other).all())

    def _filled(self, name: str) -> NDArray[Any]:
        column: NDArray[Any] | None = getattr(self, name)
        return np.full(len(self), _FILLS[name]) if column is None else column


def locate(wanted: Entries, among: Entries) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Returns which of `wanted` have their user and item in the sorted `among`, and where those are."""
    if not len(among):
        return np.zeros(len(wanted), dtype=bool), np.empty(0, dtype=np.intp)
    keys, sought = among.keys(), wanted.keys()
    places = np.searchsorted(keys, sought).clip(max=len(keys) - 1)
    found = keys[places] == sought
    return found, places[found]
