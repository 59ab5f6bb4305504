"""Collapses a log of events into one entry for each user and item."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.data.interactions import UNDATED, Interactions
from cdlcca_models.kernels.arrays import Codes, Mask, Positions, Vector
from cdlcca_models.kernels.compiled import kernel

DAY = 86_400_000_000  # microseconds

EventCodes = Annotated[NDArray[np.uint8], "uint8", 1]


class EventTally(NamedTuple):
    """What each user has done with each item. The arrays have a value for each entry of `pairs`.

    Attributes:
        pairs: An entry has the latest rating, the latest time, the event that says most, and a strength.
            With s the sum of the events' weights, as a multiple of the heaviest weight, the strength is
            2s / (1 + |s|). So one purchase is 1, and no number of them passes 2.
        taken: Whether the item is rated, seen with no event, disliked, or met with the heaviest event.
        days: On how many days it had the heaviest event. Each undated one counts as a day.
        lighter: The part of s that the other positive events make.
    """

    pairs: Interactions
    taken: Mask
    days: Vector
    lighter: Vector

    def where(self, kept: Mask) -> "EventTally":
        """Only the entries that are `kept`."""
        if kept.all():
            return self
        entries = np.flatnonzero(kept)
        return EventTally(
            self.pairs.where(kept), self.taken[entries], self.days[entries], self.lighter[entries]
        )

    def counted(self, most: int | None = None) -> "EventTally":
        """Without the entries that weigh nothing, and with only each user's latest `most` of the others."""
        assert self.pairs.strengths is not None
        kept, indptr, times = self.pairs.strengths != 0, self.pairs.indptr, self.pairs.times
        for user in () if most is None else np.flatnonzero(self.pairs.sizes > most):
            entries = indptr[user] + np.flatnonzero(kept[indptr[user] : indptr[user + 1]])
            if (excess := len(entries) - (most or 0)) > 0:
                kept[entries] = _latest(np.zeros_like(entries) if times is None else times[entries], excess)
        return self.where(kept)


def tally_events(log: Interactions, event_weights: Vector | None) -> EventTally:
    """Sums up a `log` whose rows are sorted by item and then by time.

    An event of negative weight makes the item a dislike, until a later rating or heaviest event shows a
    change of mind. An entry with no event counts as one of the heaviest. An event that is newer than the
    `event_weights` could mean anything, so it weighs nothing, and its item is taken.
    """
    known = np.empty(0, np.float32) if event_weights is None else event_weights[1:]
    weights = np.full(256, np.nan, np.float32)
    weights[0], weights[1 : 1 + len(known)] = 1, known / (known.max(initial=0) or -known.min(initial=0) or 1)
    times = np.empty(0, np.int64) if log.times is None else log.times
    events = np.zeros(len(log.items), np.uint8) if log.events is None else log.events
    indptr, items, values, times, events, strengths, taken, days, lighter = _tally(
        log.indptr, log.items, log.values, times, events, weights
    )
    pairs = Interactions(indptr, items, values, None if log.times is None else times, events, strengths)
    return EventTally(pairs, taken, days, lighter)


def _latest(times: Positions, dropped: int) -> Mask:
    """Which of the `times` stay when so many of the earliest are `dropped`. Of equal ones, the last stay."""
    edge = np.partition(times, dropped)[dropped]
    kept: Mask = times >= edge
    kept[np.flatnonzero(times == edge)[: dropped - np.count_nonzero(~kept)]] = False
    return kept


@kernel
def _tally(  # noqa: C901 - One pass over a long history is what keeps a request quick.
    indptr: Positions, items: Codes, values: Vector, times: Positions, events: EventCodes, weights: Vector
) -> tuple[Positions, Codes, Vector, Positions, EventCodes, Vector, Mask, Vector, Vector]:
    ends, size = np.zeros(len(indptr), np.int64), 0
    for user in range(len(indptr) - 1):
        for entry in range(indptr[user], indptr[user + 1]):
            size += entry == indptr[user] or items[entry] != items[entry - 1]
        ends[user + 1] = size
    codes, latest, chief = np.empty(size, np.int32), np.empty(size, np.int64), np.empty(size, np.uint8)
    ratings, strengths = np.empty(size, np.float32), np.empty(size, np.float32)
    taken, days, lighter = np.empty(size, np.bool_), np.empty(size, np.float32), np.empty(size, np.float32)

    for user in range(len(indptr) - 1):
        entry, stop = indptr[user], indptr[user + 1]
        for pair in range(ends[user], ends[user + 1]):
            item, rating, is_taken = items[entry], np.float32(np.nan), False
            heavy, light, negative, top, best, worst, day_count = 0.0, 0.0, 0.0, 0.0, 0, 0, 0
            last, endorsed, rejected, day = UNDATED, UNDATED, UNDATED, UNDATED
            while entry < stop and items[entry] == item:
                event, time = events[entry], times[entry] if len(times) else UNDATED
                weight, is_rated = weights[event], not np.isnan(values[entry])
                if is_rated:
                    rating, endorsed, last = values[entry], time, time
                if weight == 1:
                    heavy, endorsed = heavy + 1, time
                    day_count += time == UNDATED or time // DAY != day
                    day = time // DAY
                elif weight > 0:
                    light += weight
                elif weight < 0:
                    negative, rejected, worst = negative + weight, time, event
                if weight > 0 and weight >= top:
                    top, best = weight, event
                if abs(weight) > 0:
                    last = time
                is_taken |= is_rated or not 0 <= weight < 1
                entry += 1
            total = heavy + light if np.isnan(rating) else max(heavy + light, 1.0)
            if negative < 0 and rejected >= endorsed:
                total, best = negative, worst
            codes[pair], ratings[pair], latest[pair], chief[pair] = item, rating, last, best
            strengths[pair] = 2 * total / (1 + abs(total))
            taken[pair], days[pair], lighter[pair] = is_taken, day_count, light
    return ends, codes, ratings, latest, chief, strengths, taken, days, lighter
