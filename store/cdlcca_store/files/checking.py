"""Checks the rows of one table of ratings, a chunk to a thread, and keeps the good ones as arrays."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.cells import BadCells, read_ids
from cdlcca_store.files.dates import DateOrder
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.files.pieces import Piece
from cdlcca_store.files.rating_cells import read_numbers
from cdlcca_store.files.roles import ITEM, RATING, TIMESTAMP, USER, Role
from cdlcca_store.files.table import BadRows, Chunk, Part, Table, check_row_count
from cdlcca_store.files.timestamps import ParsedTimes, read_times
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.scale import Scale, off_scale_reason, on_scale
from cdlcca_store.threads import map_ahead
from cdlcca_store.times import UNDATED

ScaleChoice = Scale | None | Literal["auto"]
"""A scale to hold the values to; None to leave the values out; or "auto" to take them as they come."""

USUAL_SCALES = Scale(1, 5), Scale(0.5, 5), Scale(1, 10)

_LOWEST_USUAL, _HIGHEST_USUAL = (
    min(each.low for each in USUAL_SCALES),
    max(each.high for each in USUAL_SCALES),
)
_THREADS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class Labels:
    """What the rows of a chunk have in a log of events.

    Attributes:
        events: Each row's event code.
        kept: Whether each row is wanted.
        domains: The names of the chunk's domains.
        domain_of: Each row's place among those.
        problems: The rows whose event or domain is bad.
    """

    events: NDArray[np.uint8]
    kept: NDArray[np.bool_]
    domains: list[str]
    domain_of: NDArray[np.uint8]
    problems: list[BadCells]


@dataclass
class _Checked:
    pieces: list[Piece]
    rows: int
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
    """Checks one table. After `run`, it holds the count of good `rows`, the `bad` ones and any `oddity`.

    Args:
        table: The open table.
        scale: What to hold the ratings to.
        options: How to read it.
        label: For a log of events, what reads a chunk's events and domains.
    """

    def __init__(
        self,
        table: Table,
        scale: ScaleChoice,
        options: ReadOptions,
        label: Callable[[Chunk], Labels] | None = None,
    ) -> None:
        self._label, self.rows = label, 0
        self.table, self._scale, self.options = table, scale, options
        self._option = options.wording.option
        self._date_proofs: dict[DateOrder, str] = {}
        self.bad = BadRows()
        self.oddity: str | None = None

    def run(self, on_progress: Callable[[float], None]) -> list[Piece]:
        """Checks every row, tells `on_progress` the share done, and returns the good rows in the file's
        order.
        """
        results: list[list[Piece] | _Undecided] = []
        rows = 0
        with map_ahead(self._parse_and_check, self.table.parts, _THREADS) as checked:
            for result, done in checked:
                results.append(self._accept(result))
                rows += len(result.chunk) if isinstance(result, _Undecided) else result.rows
                check_row_count(rows)
                on_progress(done)
        return [piece for result in results for piece in self._decide(result)]

    def _parse_and_check(self, part: Part) -> tuple[_Checked | _Undecided, float]:
        return self._check(part.parse(), self.options.dates), part.done

    def _accept(self, result: _Checked | _Undecided) -> list[Piece] | _Undecided:
        if isinstance(result, _Undecided):
            return result
        self._date_proofs = result.date_proofs | self._date_proofs
        if len(self._date_proofs) > 1 and not self.options.dates:
            both = " and ".join(f"{order} ({example})" for order, example in self._date_proofs.items())
            raise InvalidError(f"Dates are both {both}. Say which is right with {self._option('dates')}.")
        if result.bad.count and not self.options.skip_bad_rows:
            raise result.bad.refusal(self.table.unit, self.options.wording)
        self.bad += result.bad
        self.oddity = self.oddity or result.oddity
        self.rows += result.rows
        return result.pieces

    def _decide(self, result: list[Piece] | _Undecided) -> list[Piece]:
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
            return f"{quoted(chunk.columns[role][row].as_py())} on {self.table.unit} {chunk.number(row)}"

        dated = TIMESTAMP in chunk.columns
        times = (
            read_times(chunk.columns[TIMESTAMP], order)
            if dated
            else ParsedTimes(np.full(len(chunk), UNDATED))
        )
        if times.undecided is not None:
            return _Undecided(chunk, cell_at(TIMESTAMP, times.undecided))
        users, user_of, bad_users = read_ids(chunk.columns[USER], USER, guarded=self.table.is_delimited)
        items, item_of, bad_items = read_ids(chunk.columns[ITEM], ITEM, guarded=self.table.is_delimited)
        values, bad_values = self._values(chunk)
        labels = self._label(chunk) if self._label else None
        problems = [bad_users, bad_items, *bad_values, *times.problems, *(labels.problems if labels else ())]
        good, bad = chunk.sift(problems)
        entries = Entries(user_of, item_of, values, times.values, labels.events if labels else None)
        kept = good & labels.kept if labels else good
        piece = Piece(users, items, entries if kept.all() else entries[kept])
        pieces = piece.split(labels.domains, labels.domain_of[kept]) if labels else [piece]
        proofs = {shown: cell_at(TIMESTAMP, row) for shown, row in times.evidence.items()}
        odd = good & ((values < _LOWEST_USUAL) | (values > _HIGHEST_USUAL))
        oddity = cell_at(RATING, int(odd.argmax())) if self._scale == "auto" and odd.any() else None
        return _Checked(pieces, int(good.sum()), bad, proofs, oddity)

    def _values(self, chunk: Chunk) -> tuple[NDArray[np.float32], list[BadCells]]:
        if RATING not in chunk.columns or self._scale is None:
            return np.full(len(chunk), np.nan, dtype=np.float32), []
        column, scale = chunk.columns[RATING], self._scale if isinstance(self._scale, Scale) else None
        given, unreadable = read_numbers(column, scale, self.options)
        values, off = on_scale(given, scale)
        problems = [unreadable]
        if self.table.is_delimited and column.null_count:
            short = np.flatnonzero(column.is_null().to_numpy(zero_copy_only=False))
            problems.append(BadCells(short, lambda _: "The row ends before its rating."))
        if scale:
            hint = (
                f"If it is right, widen the scale with {self._option('scale')}. "
                f"If it means no rating, name it with {self._option('unrated')}."
            )
            problems.append(
                BadCells(np.flatnonzero(off), lambda row: f"{off_scale_reason(given[row], scale)} {hint}")
            )
        return values, problems
