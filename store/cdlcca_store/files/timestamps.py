"""Reads a column of times: at Arrow's speed where its cells are alike, and else cell by cell."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdlcca_store import times
from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.cells import (
    NO_VALUE,
    BadCells,
    Distinct,
    cell_text,
    is_text,
    plain_numbers,
    tidy,
    try_cast,
)
from cdlcca_store.files.dates import DateOrder, ParsedDate, read_date
from cdlcca_store.files.roles import TIMESTAMP
from cdlcca_store.times import UNDATED

_UNIX = re.compile(r"[+-]?\d+([.,]\d*)?(e[+-]?\d+)?", re.ASCII)
_UNDATED = ParsedDate(UNDATED, UNDATED)
_SPREADSHEET_DAYS = 25_569, 60_000  # 1970 to 2064, counted from 1900


@dataclass
class ParsedTimes:
    """A column of times as microsecond `values`, with the `problems` that were met in reading it."""

    values: NDArray[np.int64]
    problems: list[BadCells] = field(default_factory=list)
    evidence: dict[DateOrder, int] = field(default_factory=dict)
    """For each order, the first row that proves it."""
    undecided: int | None = None
    """A row that needs an order, when none was given or proven. The values are then not to be used."""


def read_times(column: pa.Array, order: DateOrder | None) -> ParsedTimes:
    """Reads a `column` of Unix times or dates. `order` says whether the day comes first, if that is known."""
    if is_text(column) and pc.min(pc.binary_length(column)).as_py() == 0:
        column = pc.if_else(pc.equal(column, ""), None, column)
    if (numbers := plain_numbers(column)) is not None:
        read = _from_numbers(numbers)
    elif (moments := _as_timestamps(column)) is not None:
        read = ParsedTimes(moments.cast(pa.int64()).fill_null(UNDATED).to_numpy())
    else:
        read = _from_mixed(column, order)
    wrong = np.flatnonzero(times.out_of_range(read.values))
    read.problems.append(BadCells(wrong, lambda row: times.out_of_range_reason(read.values[row])))
    return read


def _as_timestamps(column: pa.Array) -> pa.Array | None:
    if pa.types.is_timestamp(column.type):
        return column
    if is_text(column):
        return try_cast(column, pa.timestamp("us", "UTC")) or try_cast(column, pa.timestamp("us"))
    return None


def _from_numbers(numbers: NDArray[np.float64]) -> ParsedTimes:
    """Unix times, but for two kinds of date that would pass as the first days of 1970."""
    rows = np.flatnonzero((numbers > 0) & (numbers < 1e8))
    small, read = numbers[rows], ParsedTimes(times.from_unix(numbers))
    if not len(rows):
        return read
    if _SPREADSHEET_DAYS[0] <= small.min() and small.max() <= _SPREADSHEET_DAYS[1]:
        reason = "looks like a spreadsheet's count of days. Format the column as dates, and save it again."
        read.problems.append(BadCells(rows, lambda row: f"The timestamp {numbers[row]:g} {reason}"))
    elif times.COMPACT_DATES[0] <= small.min() and small.max() <= times.COMPACT_DATES[1]:
        days, index = np.unique(small.astype(np.int64), return_inverse=True)
        starts = [read_date(f"{day[:4]}-{day[4:6]}-{day[6:]}").day_first for day in map(str, days)]
        read.values[rows] = np.array([start or 0 for start in starts])[index]
        impossible = rows[np.array([start is None for start in starts])[index]]
        read.problems.append(BadCells(impossible, lambda row: f"There is no date {numbers[row]:.0f}."))
    return read


def _from_mixed(column: pa.Array, order: DateOrder | None) -> ParsedTimes:
    distinct = Distinct(column)
    numbers = np.full(len(distinct.values), np.nan)
    if is_text(distinct.values):  # one odd cell must not send a million whole numbers through Python
        digits = pc.ascii_trim(distinct.values, " ")
        numbers = np.array(pc.if_else(pc.ascii_is_decimal(digits), digits, None).cast(pa.float64()))
    places = np.flatnonzero(np.isnan(numbers)).tolist()
    dates = {}
    cells: list[ParsedDate | float] = distinct.convert(places, _read_cell, _UNDATED)
    for place, cell in zip(places, cells, strict=True):
        if isinstance(cell, ParsedDate):
            dates[place] = cell
        else:
            numbers[place] = cell
    read = _from_numbers(numbers[distinct.index])
    read.problems.append(distinct.problem())
    _fill_dates(read, distinct, dates, order)
    return read


def _fill_dates(
    read: ParsedTimes, distinct: Distinct, dates: dict[int, ParsedDate], order: DateOrder | None
) -> None:
    def first_row(place: int) -> int:
        return int(np.argmax(distinct.index == place))

    proofs = {reading.shows: place for place, reading in reversed(dates.items()) if reading.shows}
    read.evidence = {shown: first_row(place) for shown, place in proofs.items()}
    order = order or next(iter(proofs), None)
    if order is None:
        twofold = (place for place, reading in dates.items() if reading.day_first != reading.month_first)
        read.undecided = next(map(first_row, twofold), None)
    chosen = [
        each.month_first if order is DateOrder.MONTH_FIRST else each.day_first for each in dates.values()
    ]
    by_place = np.full(len(distinct.values), UNDATED)
    by_place[list(dates)] = [UNDATED if time is None else time for time in chosen]
    read.values = np.maximum(read.values, by_place[distinct.index])
    impossible = [place for place, time in zip(dates, chosen, strict=True) if time is None]
    read.problems.append(
        BadCells(
            np.flatnonzero(np.isin(distinct.index, impossible)),
            lambda row: f"The date {quoted(distinct.values[distinct.index[row]].as_py())} cannot be {order}.",
        )
    )


def _read_cell(value: object) -> ParsedDate | float:
    text = tidy(cell_text(value, TIMESTAMP) or "")
    if text in NO_VALUE:
        return _UNDATED
    if _UNIX.fullmatch(text):
        return float(text.replace(",", "."))
    reading = read_date(text) if len(text) < 100 else None
    if reading is None or (reading.day_first is None and reading.month_first is None):
        raise InvalidError(
            f"The timestamp {quoted(value)} is neither a date nor Unix seconds or milliseconds."
        )
    return reading
