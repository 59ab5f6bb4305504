"""Sparse rows seen by column."""

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodesOut, Doubles, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks


def column_counts(rows: Rows, width: int) -> Positions:
    """Returns the number of entries in each of the `width` columns of the `rows`."""
    counts: Positions = np.sum(list(_counts_by_block(rows, width).values()), axis=0)
    return counts


def column_sums(rows: Rows, width: int) -> tuple[Doubles, Doubles]:
    """Returns the sum and the sum of squares of each of the `width` columns of the `rows`."""

    def block(first: int, stop: int) -> Doubles:
        entries = slice(rows.indptr[first], rows.indptr[stop])
        return _column_sums(rows.items[entries], rows.values[entries], width)

    sums, squares = np.sum(over_blocks(block, rows.indptr, cost=2), axis=0).T
    return sums, squares


def transposed(rows: Rows, width: int) -> Rows:
    """Returns the transpose of the `rows`, with a row for each of their `width` columns."""
    firsts, counts = zip(*_counts_by_block(rows, width).items(), strict=True)
    edges = np.r_[0, np.sum(counts, axis=0).cumsum()]
    free = dict(zip(firsts, edges[:-1] + np.cumsum(counts, axis=0) - counts, strict=True))
    result = Rows(edges, np.empty_like(rows.items), np.empty_like(rows.values))

    def move(first: int, stop: int) -> None:
        indptr = rows.indptr[first : stop + 1]
        _move(indptr, rows.items, rows.values, first, free[first], result.items, result.values)

    over_blocks(move, rows.indptr, cost=2)
    return result


def _counts_by_block(rows: Rows, width: int) -> dict[int, Positions]:
    """The counts of each thread's block of rows, by its first row."""

    def count(first: int, stop: int) -> tuple[int, Positions]:
        return first, _column_counts(rows.items[rows.indptr[first] : rows.indptr[stop]], width)

    return dict(over_blocks(count, rows.indptr, cost=2))


@kernel
def _column_counts(items: Codes, width: int) -> Positions:
    counts = np.zeros(width, np.int64)
    for item in items:
        if not 0 <= item < width:
            raise IndexError("An item's code is outside the domain.")
        counts[item] += 1
    return counts


@kernel
def _column_sums(items: Codes, values: Vector, width: int) -> Doubles:
    sums = np.zeros((width, 2))
    for entry, item in enumerate(items):
        sums[np.uint32(item), 0] += values[entry]
        sums[np.uint32(item), 1] += np.float64(values[entry]) ** 2
    return sums


@kernel
def _move(
    indptr: Positions,
    items: Codes,
    values: Vector,
    first: int,
    starts: Positions,
    rows: CodesOut,
    moved: VectorOut,
) -> None:
    free = starts.copy()
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            place = free[items[entry]]
            rows[place], moved[place] = first + row, values[entry]
            free[items[entry]] = place + 1
