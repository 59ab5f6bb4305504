"""Checks the rows of one table of ratings, a chunk to a thread, and keeps the good ones as arrays."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.cells import Problem, read_ids, read_numbers
from cdlcca_store.files.dates import DateOrder
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.files.roles import ITEM, RATING, TIMESTAMP, USER, Role
from cdlcca_store.files.table import BadRows, Chunk, Part, Table, check_row_count
from cdlcca_store.files.timestamps import Times, read_times
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.threads import map_ahead
from cdlcca_store.times import UNDATED
from cdlcca_store.words import Scale, off_scale_reason, on_scale

ScaleChoice = Scale | None | Literal["auto"]
"""A scale to hold the values to; None to leave the values out; or "auto" to take them as they come."""

USUAL_SCALES = Scale(1, 5), Scale(0.5, 5), Scale(1, 10)

_LOWEST_USUAL, _HIGHEST_USUAL = (
    min(each.low for each in USUAL_SCALES),
    max(each.high for each in USUAL_SCALES),
)
_THREADS = min(os.cpu_count() or 1, 4)


@dataclass
class Piece:
    """A chunk's good rows. The entries index names of its own, which may repeat."""

    users: pa.Array
    items: pa.Array
    entries: Entries


@dataclass
class _Checked:
    piece: Piece
    bad: BadRows
    date_proofs: dict[DateOrder, str]
    oddity: str | None
    """Where a value fits none of the usual scales."""


@dataclass
class _Undecided:
    """A chunk whose dates read either way. It waits for the rest of the file to settle the order."""

    chunk: Chunk
    example: str


class Checker:
    def __init__(self, table: Table, scale: ScaleChoice, options: ReadOptions) -> None:
        self._table, self._scale, self._options = table, scale, options
        self._option = options.wording.option
        self._date_proofs: dict[DateOrder, str] = {}
        self.bad = BadRows()
        self.oddity: str | None = None

    def run(self, on_progress: Callable[[float], None]) -> list[Piece]:
        """The good rows, in the file's order."""
        results: list[Piece | _Undecided] = []
        rows = 0
        with map_ahead(self._parse_and_check, self._table.parts, _THREADS) as checked:
            for result, done in checked:
                results.append(self._accept(result))
                rows += len(result.chunk if isinstance(result, _Undecided) else result.piece.entries)
                check_row_count(rows)
                on_progress(done)
        return [self._decide(result) for result in results]

    def _parse_and_check(self, part: Part) -> tuple[_Checked | _Undecided, float]:
        return self._check(part.parse(), self._options.dates), part.done

    def _accept(self, result: _Checked | _Undecided) -> Piece | _Undecided:
        if isinstance(result, _Undecided):
            return result
        self._date_proofs = result.date_proofs | self._date_proofs
        if len(self._date_proofs) > 1 and not self._options.dates:
            both = " and ".join(f"{order} ({example})" for order, example in self._date_proofs.items())
            raise InvalidError(f"Dates are both {both}. Say which is right with {self._option('dates')}.")
        if result.bad.count and not self._options.skip_bad_rows:
            raise result.bad.refusal(self._table.unit, self._options.wording)
        self.bad += result.bad
        self.oddity = self.oddity or result.oddity
        return result.piece

    def _decide(self, result: Piece | _Undecided) -> Piece:
        if isinstance(result, _Undecided) and self._date_proofs:
            result = self._accept(self._check(result.chunk, next(iter(self._date_proofs))))
        if isinstance(result, _Undecided):
            raise InvalidError(
                "The dates are ambiguous: nothing shows whether the day or the month comes first "
                f"({result.example}). Say which with {self._option('dates', 'day-first')} "
                f"or {self._option('dates', 'month-first')}."
            )
        return result

    def _check(self, chunk: Chunk, order: DateOrder | None) -> _Checked | _Undecided:
        def cell_at(role: Role, row: int) -> str:
            return f"{quoted(chunk.columns[role][row].as_py())} on {self._table.unit} {chunk.number(row)}"

        dated = TIMESTAMP in chunk.columns
        times = read_times(chunk.columns[TIMESTAMP], order) if dated else Times(np.full(len(chunk), UNDATED))
        if times.undecided is not None:
            return _Undecided(chunk, cell_at(TIMESTAMP, times.undecided))
        users, user_of, bad_users = read_ids(chunk.columns[USER], USER, guarded=self._table.is_delimited)
        items, item_of, bad_items = read_ids(chunk.columns[ITEM], ITEM, guarded=self._table.is_delimited)
        values, bad_values = self._values(chunk)
        good, bad = chunk.sift([bad_users, bad_items, *bad_values, *times.problems])
        entries = Entries(user_of, item_of, values, times.values)
        piece = Piece(users, items, entries if good.all() else entries[good])
        proofs = {shown: cell_at(TIMESTAMP, row) for shown, row in times.evidence.items()}
        odd = good & ((values < _LOWEST_USUAL) | (values > _HIGHEST_USUAL))
        oddity = cell_at(RATING, int(odd.argmax())) if self._scale == "auto" and odd.any() else None
        return _Checked(piece, bad, proofs, oddity)

    def _values(self, chunk: Chunk) -> tuple[NDArray[np.float32], list[Problem]]:
        if RATING not in chunk.columns or self._scale is None:
            return np.full(len(chunk), np.nan, dtype=np.float32), []
        column, scale = chunk.columns[RATING], self._scale if isinstance(self._scale, Scale) else None
        given, unreadable = read_numbers(column, thousands_possible=bool(scale and scale.high >= 1000))
        values, off = on_scale(given, scale)
        problems = [unreadable]
        if self._table.is_delimited and column.null_count:
            short = np.flatnonzero(column.is_null().to_numpy(zero_copy_only=False))
            problems.append(Problem(short, lambda _: "The row ends before its rating."))
        if scale:
            hint = f"If it is right, widen the scale with {self._option('scale')}."
            problems.append(
                Problem(np.flatnonzero(off), lambda row: f"{off_scale_reason(given[row], scale)} {hint}")
            )
        return values, problems
