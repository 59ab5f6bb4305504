"""Times are stored as whole microseconds since 1970, in UTC."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdlcca_store.errors import InvalidError, quoted

SECOND = 1_000_000
DAY = 86_400 * SECOND
UNDATED = -(2**63)  # older than any date
COMPACT_DATES = 19_000_101, 20_991_231  # as Unix seconds, these would all be in August 1970

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = -30_610_224_000 * SECOND  # the year 1000
_FIRST_IN_MILLISECONDS = 1e11  # 1973 in milliseconds, and the year 5138 in seconds


def now() -> int:
    """Returns the present time in microseconds."""
    return time.time_ns() // 1000


def from_datetime(moment: datetime) -> int:
    """Returns the `moment` in microseconds. One with no zone is taken as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def to_datetime(microseconds: int) -> datetime:
    """Returns the time in `microseconds` as a datetime in UTC."""
    return _EPOCH + timedelta(microseconds=microseconds)


def from_unix(numbers: ArrayLike) -> NDArray[np.int64]:
    """Returns Unix `numbers` in microseconds. Their size tells seconds from milliseconds; NaN is undated."""
    counts = np.clip(np.asarray(numbers, dtype=np.float64), -1e15, 1e15)
    exact = np.rint(counts * np.where(np.abs(counts) < _FIRST_IN_MILLISECONDS, SECOND, 1000))
    return np.where(np.isnan(exact), UNDATED, exact).astype(np.int64)


def out_of_range(times: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Returns a mask of the `times` that are more than a day ahead or before the year 1000."""
    return (times > now() + DAY) | ((times < _EARLIEST) & (times > UNDATED))


def out_of_range_reason(microseconds: int) -> str:
    """Returns the sentence that says why the time in `microseconds` is out of range."""
    return f"The timestamp is {'more than a day ahead' if microseconds > 0 else 'before the year 1000'}."


def parse_time(value: object) -> datetime:
    """Reads a `value` that is Unix seconds or milliseconds, ISO 8601, a day like 20240131 or a datetime."""
    try:
        microseconds = _microseconds(value)
    except (ValueError, OverflowError):
        raise InvalidError(
            f"The timestamp {quoted(value)} is neither Unix seconds or milliseconds nor an ISO 8601 date."
        ) from None
    if out_of_range(np.array([microseconds]))[0]:
        raise InvalidError(out_of_range_reason(microseconds))
    return to_datetime(microseconds)


def _microseconds(value: object) -> int:
    if isinstance(value, str):
        value = float(value) if value.replace(".", "", 1).isdecimal() else datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return from_datetime(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not np.isfinite(float(value)):
        raise ValueError(value)
    if COMPACT_DATES[0] <= value <= COMPACT_DATES[1]:
        return from_datetime(datetime.fromisoformat(str(int(value))))
    return int(from_unix(value))
