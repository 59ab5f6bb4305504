"""Checks the values, times and events that a request gives against their domain."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from cdlcca_store import times
from cdlcca_store.domain import Domain
from cdlcca_store.errors import InvalidError
from cdlcca_store.scale import off_scale_reason, on_scale


def checked_values(ratings: Sequence[float | None], domain: Domain) -> NDArray[np.float32]:
    """Returns the `ratings` as they are stored, with NaN for None.

    Raises `InvalidError` if one is off the scale.
    """
    given = [np.nan if rating is None else rating for rating in ratings]
    values, off = on_scale(given, domain.scale)
    if off.any():
        raise InvalidError(f"In {domain.name}: {off_scale_reason(given[off.argmax()], domain.scale)}")
    return values


def checked_times(moments: Sequence[datetime | None], now: int) -> NDArray[np.int64]:
    """Returns the `moments` in microseconds, with `now` for None.

    Raises `InvalidError` if one is out of range.
    """
    stamps = np.array([times.from_datetime(moment) if moment else now for moment in moments], np.int64)
    if (wrong := times.out_of_range(stamps)).any():
        raise InvalidError(times.out_of_range_reason(stamps[wrong.argmax()]))
    return stamps


def checked_events(names: Sequence[str | None], domain: Domain) -> NDArray[np.uint8] | None:
    """Returns the codes of events' `names`, or None if there is none.

    Raises `InvalidError` for an unknown one.
    """
    code_of = {name: domain.event_code(name) for name in dict.fromkeys(names) if name is not None}
    return np.array([0 if name is None else code_of[name] for name in names], np.uint8) if code_of else None
