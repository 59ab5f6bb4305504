"""Reads one date as spreadsheets and people write it, in both ways where day and month could be swapped."""

import re
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from cdlcca_store.times import SECOND, from_datetime


class DateOrder(StrEnum):
    """Whether the day or the month comes first in a date such as 03/04/2024."""

    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class ParsedDate(NamedTuple):
    """One date in microseconds, read day first and month first. A reading that is impossible is None."""

    day_first: int | None
    month_first: int | None
    shows: DateOrder | None = None
    """The order that the whole file must have, if this date proves one."""


_NO_DATE = ParsedDate(None, None)
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_OF = {name[:size]: number for number, name in enumerate(_MONTHS, 1) for size in (3, 4, None)}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r" *(?:(?P<half>[ap])\.?m\.?)?"
    r" *(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hours>[01]?\d)(?::?(?P<zone_minutes>[0-5]\d))?)?(?= |$)"
)
_DAY = re.compile(
    r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?[-/., 年년]+"
    r"(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., 月월]+(\d{1,4})[.日일]?"
)


def read_date(text: str) -> ParsedDate:
    """Returns both readings of the date in `text`, which has been through `tidy`. No zone means UTC."""
    clock = _CLOCK.search(text)
    if clock is None:
        return _read_day(text)
    day, offset = _read_day(f"{text[: clock.start()]} {text[clock.end() :]}".strip()), _since_midnight(clock)
    if offset is None:
        return _NO_DATE
    day_first, month_first = (None if start is None else start + offset for start in day[:2])
    return ParsedDate(day_first, month_first, day.shows)


def _since_midnight(clock: re.Match[str]) -> int | None:
    hour, minute, second = int(clock["hour"]), int(clock["minute"]), int(clock["second"] or 0)
    if hour > (12 if clock["half"] else 23) or minute > 59 or second > 60:
        return None
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone = int(clock["zone_hours"] or 0) * 60 + int(clock["zone_minutes"] or 0)
    minutes = hour * 60 + minute - (-zone if clock["sign"] == "-" else zone)
    return (minutes * 60 + second) * SECOND + int((clock["fraction"] or "").ljust(6, "0")[:6])


@lru_cache(maxsize=65_536)
def _read_day(text: str) -> ParsedDate:
    match = _DAY.fullmatch(_WEEKDAY.sub("", text))
    if match is None:
        return _NO_DATE
    first, second, third = match.groups()
    if first.isalpha():
        only = _midnight(third, first, second)
    elif len(first) == 4:
        only = _midnight(first, second, third)
    elif second.isalpha():
        only = _midnight(third, second, first)
    else:
        day_first, month_first = _midnight(third, second, first), _midnight(third, first, second)
        if day_first is None:
            return ParsedDate(None, month_first, None if month_first is None else DateOrder.MONTH_FIRST)
        # 23/11/14 proves nothing, since the year may come first. With dots, it never does.
        proven = month_first is None and (len(third) == 4 or "." in text)
        return ParsedDate(day_first, month_first, DateOrder.DAY_FIRST if proven else None)
    return ParsedDate(only, only)


def _midnight(year: str, month: str, day: str) -> int | None:
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year  # as POSIX has it
    try:
        return from_datetime(datetime(int(year), _MONTH_OF.get(month) or int(month), int(day), tzinfo=UTC))
    except ValueError:
        return None
