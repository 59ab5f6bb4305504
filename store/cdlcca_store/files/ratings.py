"""Reads ratings from files or data frames into one table. `import` and the estimator both start here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.checking import USUAL_SCALES, Checker, Piece, ScaleChoice
from cdlcca_store.files.mistakes import (
    KnownIds,
    check_for_unnamed_ratings,
    check_ids_are_intact,
    check_not_swapped,
)
from cdlcca_store.files.opening import ReadOptions, Understanding, name_of, open_table
from cdlcca_store.files.roles import RATING_ROLES
from cdlcca_store.files.wording import Wording
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.threads import map_ahead
from cdlcca_store.words import Scale


@dataclass(frozen=True)
class RatingsRead:
    table: RatingTable
    scale: Scale | None
    files: list[Understanding]


def read_ratings(
    sources: Sequence[Path | Any],
    scale: ScaleChoice = "auto",
    options: ReadOptions | None = None,
    known: KnownIds | None = None,
    on_progress: Callable[[str, float], None] = lambda stage, fraction: None,
) -> RatingsRead:
    """Checks every row. A source is a path, or anything that `pyarrow.table` takes.

    Repeated pairs of user and item are all kept, in order; `ratings.merge.winners` picks among them.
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
            found = checker.run(partial(on_progress, f"Reading {name}"))
            check_not_swapped(table.layout, found, known, options.wording)
            check_ids_are_intact(table.layout, found, options.wording)
        pieces += found
        files.append(Understanding(name, table, sum(len(piece.entries) for piece in found), checker.bad))
        oddity = oddity or (checker.oddity and f"{checker.oddity} of {name}")
    pa.default_memory_pool().release_unused()  # what the parsing threads used, before NumPy asks for more
    ratings = _join(pieces)
    if scale == "auto":
        scale = _usual_scale(ratings.entries.values, oddity, options.wording)
    return RatingsRead(ratings, scale, files)


def _usual_scale(values: NDArray[np.float32], oddity: str | None, wording: Wording) -> Scale | None:
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if low > high:
        return None
    for scale in USUAL_SCALES:
        if scale.low <= low and high <= scale.high:
            return scale
    found = f"The ratings run from {low:g} to {high:g}" + (f" (there is {oddity})" if oddity else "")
    give = partial(wording.option, "scale")
    if low == 0 and high > 1:
        top = 5 if high <= 5 else 10 if high <= 10 else f"{high:g}"
        from_one, from_zero = give(f"1:{top}"), give(f"0:{top}")
        advice = f'Give {from_one} if 0 means "seen, not rated", or {from_zero} if it is a rating.'
    else:
        advice = f"Give it with {give('LOW:HIGH')}, or {give('none')} if the values are not ratings."
    raise InvalidError(f"{found}, so their scale is unclear. {advice}")


def _join(pieces: list[Piece]) -> RatingTable:
    user_parts = [(piece.users, piece.entries.users) for piece in pieces]
    item_parts = [(piece.items, piece.entries.items) for piece in pieces]
    with map_ahead(_unify, [user_parts, item_parts], threads=2) as unified:
        (users, user_of), (items, item_of) = unified
    values = np.concatenate([np.empty(0, np.float32), *(piece.entries.values for piece in pieces)])
    times = np.concatenate([np.empty(0, np.int64), *(piece.entries.times for piece in pieces)])
    return RatingTable(users, items, Entries(user_of, item_of, values, times))


def _unify(parts: list[tuple[pa.Array, NDArray[np.int32]]]) -> tuple[pa.Array, NDArray[np.int32]]:
    """From each part's own names and indices, the sorted names that some row uses and every row's index."""
    in_use = []
    for names, index in parts:
        used = np.zeros(len(names), dtype=bool)
        used[index] = True
        in_use.append(pc.if_else(used, names, None).cast(pa.large_string()))
    encoded = pa.chunked_array(in_use, pa.large_string()).combine_chunks().dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    rank = np.zeros(len(order) + 1, dtype=np.int32)
    rank[order] = np.arange(len(order))
    places = rank[encoded.indices.fill_null(0).to_numpy()]
    by_part = np.split(places, np.cumsum([len(names) for names in in_use]))
    indices = (place.take(index) for place, (_, index) in zip(by_part, parts, strict=False))
    return encoded.dictionary.take(order), np.concatenate([np.empty(0, np.int32), *indices])
