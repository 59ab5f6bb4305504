"""Reads ratings from files or data frames into one table. `import` and the estimator both start here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.checking import USUAL_SCALES, Checker, ScaleChoice
from cdlcca_store.files.mistakes import KnownIds, check_for_unnamed_ratings, check_not_swapped, mend_ids
from cdlcca_store.files.opening import ReadOptions, Understanding, name_of, open_table
from cdlcca_store.files.pieces import Piece, drop_values, join_pieces
from cdlcca_store.files.roles import RATING_ROLES
from cdlcca_store.progress import Progress
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.scale import Scale


@dataclass(frozen=True)
class RatingsRead:
    """The `table` of all good rows, their `scale`, and how each of the `files` was read."""

    table: RatingTable
    scale: Scale | None
    files: list[Understanding]


def read_ratings(
    sources: Sequence[Path | Any],
    scale: ScaleChoice = "auto",
    options: ReadOptions | None = None,
    known: KnownIds | None = None,
    on_progress: Progress = lambda stage, fraction: None,
) -> RatingsRead:
    """Checks every row. Repeats of a user and item are all kept, in order, for the merge rule to pick from.

    Args:
        sources: Files, folders, or anything that `pyarrow.table` takes.
        scale: A scale to hold the values to; None to leave them out; or "auto" to take the usual one.
        options: How to read the sources.
        known: What the store holds, by which some mistakes are noticed.
        on_progress: Told the name of each stage, and how far it is.
    """
    options = options or ReadOptions()
    pieces: list[Piece] = []
    files, oddity = [], None
    for source in sources:
        name = name_of(source)
        with open_table(source, RATING_ROLES, options) as table:
            if scale is not None:
                check_for_unnamed_ratings(table.layout, options.wording)
            checker = Checker(table, scale, options)
            pieces += checked_pieces(checker, known, partial(on_progress, f"Reading {name}"))
        files.append(Understanding(name, table, checker.rows, checker.bad))
        oddity = oddity or (checker.oddity and f"{checker.oddity} of {name}")
    scale = settle_scale(pieces, scale, oddity, options)
    return RatingsRead(join_pieces(pieces), scale, files)


def checked_pieces(
    checker: Checker, known: KnownIds | None, on_progress: Callable[[float], None]
) -> list[Piece]:
    """Runs the `checker`, tells `on_progress`, and weighs the ids of its rows against those `known`."""
    pieces = checker.run(on_progress)
    mend_ids(checker.table.layout, pieces, known, checker.options.wording)
    check_not_swapped(checker.table.layout, pieces, known, checker.options.wording)
    return pieces


def settle_scale(
    pieces: list[Piece], scale: ScaleChoice, oddity: str | None, options: ReadOptions
) -> Scale | None:
    """Returns the scale of some rows. Values that are all 1 only mark what was seen, and are taken out.

    Args:
        pieces: The rows.
        scale: What the user chose. Only "auto" is decided here.
        oddity: Where a value fits none of the usual scales, if one does.
        options: How to word advice.
    """
    if scale != "auto":
        return scale
    low = min((np.fmin.reduce(each.entries.values, initial=np.inf) for each in pieces), default=np.inf)
    high = max((np.fmax.reduce(each.entries.values, initial=-np.inf) for each in pieces), default=-np.inf)
    if low == high == 1:
        drop_values(pieces)
    if low > high or low == high == 1:
        return None
    for usual in USUAL_SCALES:
        if usual.low <= low and high <= usual.high:
            return usual
    found = f"The ratings run from {low:g} to {high:g}" + (f" (there is {oddity})" if oddity else "")
    raise InvalidError(f"{found}, so their scale is unclear. {_advice(low, high, options.wording.option)}")


def _advice(low: float, high: float, option: Callable[[str, str], str]) -> str:
    give = partial(option, "scale")
    if low == 0 and high > 1:
        top = 5 if high <= 5 else 10 if high <= 10 else f"{high:g}"
        return (
            f'Give {give(f"1:{top}")} if 0 means "seen, not rated", or {give(f"0:{top}")} if it is a rating.'
        )
    if low in (-1, 0) and high == 1:
        return f"Give {give(f'{low:g}:1')} if they are thumbs, or {give('none')} if they are not ratings."
    marker = f"{low if low == -1 or high <= 10 else high:g}"
    return (
        f"Give it with {give('LOW:HIGH')}, or {give('none')} if the values are not ratings. "
        f'If {marker} means "seen, not rated", give {option("unrated", marker)}.'
    )
