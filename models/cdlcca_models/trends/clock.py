"""Time as the ratings tell it. An age is a number of later picks, so a quiet week or year ages nothing."""

import numpy as np

from cdlcca_models.data.interactions import UNDATED
from cdlcca_models.kernels.arrays import Mask, Positions, Vector

MOST_PICKS = 200_000
"""How many of the latest picks the trends look back on."""

_STAMP_SHARE, _STAMP_SIZE = 0.2, 50_000  # of a domain's ratings: a stamp holds more than one of these
_FAR_MORE = 10  # times as many ratings as a busy time holds
_BUSY = 10  # The tenth fullest time is a busy one, so that a few stamps do not vouch for each other.
_ALWAYS_ROOM = 100  # picks at one time, as in a batch that is posted without times


def ages(times: Positions) -> Vector:
    """Returns, for picks at these `times`, how many came later.

    Those of one time share the middle of their ages.
    """
    _, instants, sizes = np.unique(times, return_inverse=True, return_counts=True)
    middles = len(times) - sizes.cumsum() + sizes / 2
    found: Vector = (middles - middles[-1:]).astype(np.float32)[instants]
    return found


def decayed(ages: Vector, half_life: float) -> Vector:
    """Returns the weights of picks of these `ages`, halved with every `half_life`."""
    # The floor keeps clear of denormal numbers, which are slow.
    weights: Vector = np.exp2(np.maximum(ages * np.float32(-1 / half_life), -40))
    return weights


def find_stamps(times: Positions, ratings: int) -> list[int]:
    """Returns the times that imports stamped on their ratings.

    Args:
        times: The times of a domain's ratings, or of a sample of them.
        ratings: The domain's number of ratings.
    """
    instants, sizes = np.unique(times[times != UNDATED], return_counts=True)
    share = min(_STAMP_SHARE, _STAMP_SIZE / max(ratings, 1))
    stamps: list[int] = instants[sizes > max(share * len(times), _FAR_MORE * _busy(sizes))].tolist()
    return stamps


def crowded_out(times: Positions, keys: Positions) -> Mask:
    """Returns a mask that says which picks at these `times` are beyond what one time may hold.

    Those that have room are spread evenly over the order of their `keys`.

    This keeps an import that is too small or too late to be known as a stamp from making a trend. A
    time that is far too full keeps less, but never nothing: if such batches go on, they become the rule.
    """
    instants, sizes = np.unique(times[times != UNDATED], return_counts=True)
    room, out = max(_ALWAYS_ROOM, _FAR_MORE * _busy(sizes)), np.zeros(len(times), bool)
    for instant in instants[sizes > room]:
        crowd = np.flatnonzero(times == instant)
        crowd = crowd[np.argsort(keys[crowd], kind="stable")]
        kept = room if len(crowd) < _FAR_MORE * room else room // 4
        out[np.delete(crowd, np.arange(kept) * len(crowd) // kept)] = True
    return out


def latest_of(times: Positions, wanted: Mask) -> Mask:
    """Returns the latest `MOST_PICKS` of the `wanted` entries.

    Of those at the earliest time, the first are kept.
    """
    if np.count_nonzero(wanted) <= MOST_PICKS:
        return wanted
    horizon = np.partition(times[wanted], -MOST_PICKS)[-MOST_PICKS]
    kept: Mask = wanted & (times > horizon)
    kept[np.flatnonzero(wanted & (times == horizon))[: MOST_PICKS - np.count_nonzero(kept)]] = True
    return kept


def _busy(sizes: Positions) -> int:
    return int(np.sort(sizes)[-min(_BUSY, len(sizes) // 2 + 1)]) if len(sizes) > 1 else 0
