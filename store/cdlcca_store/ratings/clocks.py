"""Orders writes whose timestamps cannot be taken at their word.

A client that writes local time with no zone dates its rows hours ahead of the clock, and one that writes
whole seconds dates them up to a second early. Neither may shut out a later write, or undo a deletion.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.times import DAY, SECOND, UNDATED

_DRIFT = 60 * SECOND  # a clock that is further ahead than this is taken to be in another zone

Times = NDArray[np.int64]


@dataclass(frozen=True)
class Provenance:
    """Where a batch of rows comes from.

    Attributes:
        began: When the store took the batch in hand.
        is_request: Whether it is a request, whose rows may have happened this very second.
        lead: How far ahead of the truth a file's times may be.
    """

    began: int
    is_request: bool = False
    lead: int = 0


def file_lead(latest: int, written: int, now: int) -> int:
    """Returns how far ahead of the truth a file's times may be.

    No row happened after its file was written. If one seems to have, the file is in local time, and its
    zone could be any.

    Args:
        latest: The latest time in the file.
        written: When the file was last changed, which is passed over if it cannot be true.
        now: The present.
    """
    seen = latest - (min(written, now) if latest <= written + DAY else now)
    return DAY if seen > _DRIFT else max(seen, 0)


def overtakes(times: Times, ahead: Times, known_since: Times, now: int) -> NDArray[np.bool_]:
    """Returns whether rows dated by a true clock are later than others that are dated ahead of it.

    Args:
        times: The new rows' times.
        ahead: For each, the time of what it is compared with.
        known_since: When the store learnt of that; `UNDATED` if this is not on record.
        now: The present.
    """
    since = np.where(known_since == UNDATED, now - _DRIFT, np.minimum(known_since, now))
    since = np.where(times % SECOND == 0, since // SECOND * SECOND, since)
    horizon = now + np.minimum(_DRIFT, (np.maximum(ahead, now) - now) // 2)
    return np.asarray((ahead > now) & (times >= since) & (times <= horizon))


def follows_at_once(times: Times, moments: Times, now: int) -> NDArray[np.bool_]:
    """Returns whether rows that come within a second of those `moments` are dated at the
    start of that second.
    """
    return np.asarray((moments >= now - SECOND) & (times == np.maximum(moments, 0) // SECOND * SECOND))


def deletion_time(deleted: Times, now: int) -> int:
    """Returns the latest time that a deletion made `now` covers.

    It covers the times of the `deleted` entries, and everything before the present second.
    """
    return int(deleted.max(initial=now // SECOND * SECOND - 1))
