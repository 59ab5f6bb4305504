"""Users' latest entries across domains, in order of time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cdlcca_models.data.interactions import UNDATED, Interactions
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Mask, Positions, Vector
from cdlcca_models.kernels.latest import latest
from cdlcca_models.kernels.rows import Rows

HISTORY = 64
"""How many of a user's entries in each domain count. It also bounds what one account adds to a trend."""

HOUR = 3_600_000_000  # microseconds


class History(NamedTuple):
    """Some users' latest entries, with each user's latest first.

    Attributes:
        rows: A row a user. An entry's column is `item · domains + domain`, and its value is its strength:
            about 1, more for a high rating, and below 0 for a dislike.
        times: Each entry's time, or `UNDATED`.
        places: How many of the user's entries came after it, and half of those that came with it.
        origins: Where it stood in the ratings that were read, with the domains' entries end to end.
        domains: The number of domains. The target is the last.
    """

    rows: Rows
    times: Positions
    places: Vector
    origins: Positions
    domains: int

    def latest_hours(self) -> Vector:
        """Returns the time of each user's latest entry, in hours since 1970, or far in the
        past if none is dated.
        """
        times = np.append(self.times, UNDATED)[self.rows.indptr[:-1]]
        return (np.where(self.rows.sizes, times, UNDATED) / HOUR).astype(np.float32)


@dataclass(frozen=True)
class HistoryReader:
    """Turns ratings into a `History`, in the same way for a training, a refresh and a request.

    Attributes:
        weightings: By domain, with the target last. Each has a single item, which stands for all.
        stamps: Times that are imports' stamps, and so say nothing of when a rating was given.
    """

    weightings: dict[str, Weighting]
    stamps: Sequence[int]

    def read(self, ratings: Mapping[str, Rows], count: int) -> History:
        """Returns the history of `count` users, from their `ratings` by domain."""
        starts, keys, strengths, times, filled = [np.zeros(1, np.int64)], [], [], [], 0
        for number, (domain, weighting) in enumerate(self.weightings.items()):
            rows = ratings[domain] if domain in ratings else Rows.empty(count)
            starts.append(rows.indptr[1:] + filled)
            keys.append(rows.items * np.int32(len(self.weightings)) + np.int32(number))
            strengths.append(strengths_of(rows, weighting))
            times.append(dates(rows, self.stamps))
            filled += len(rows.items)
        all_times = np.concatenate(times)
        indptr, entries, places = latest(np.concatenate(starts), all_times, count, HISTORY)
        rows = Rows(indptr, np.concatenate(keys)[entries], np.concatenate(strengths)[entries])
        return History(rows, all_times[entries], places, entries, len(self.weightings))


def strengths_of(rows: Rows, weighting: Weighting) -> Vector:
    """Returns the strength of each entry of the `rows`, under one of a `HistoryReader`'s weightings."""
    if not len(rows.items):
        return rows.values
    return weighting.entries(replace(rows, items=np.zeros_like(rows.items))).values


def dates(rows: Rows, stamps: Sequence[int]) -> Positions:
    """Returns the time of each entry of the `rows`, or `UNDATED` if it has none or has one
    of the `stamps`.
    """
    times = rows.times if isinstance(rows, Interactions) else None
    if times is None:
        return np.full(len(rows.items), UNDATED)
    for stamp in stamps:
        times = np.where(times == stamp, UNDATED, times)
    return times


def among_latest(rows: Rows, times: Positions, limit: int = HISTORY) -> Mask:
    """Returns a mask that says which entries of the `rows`, whose `times` these are, are
    among their user's latest `limit`.
    """
    if rows.sizes.max(initial=0) <= limit:
        return np.ones(len(times), bool)
    kept = np.zeros(len(times), bool)
    kept[latest(rows.indptr, times, len(rows), limit)[1]] = True
    return kept
