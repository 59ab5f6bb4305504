"""Sparse rows seen by column."""

import numpy as np

from cdlcca_models.arrays import Codes, Doubles, Positions, Vector
from cdlcca_models.compiled import kernel
from cdlcca_models.rows import Rows


def column_counts(rows: Rows, width: int) -> Vector:
    return np.diff(_column_edges(rows.items, width)).astype(np.float32)


def column_sums(rows: Rows, width: int) -> tuple[Doubles, Doubles]:
    """Each column's sum, and its sum of squares."""
    return _column_sums(rows.items, rows.values, width)


def transposed(rows: Rows, width: int) -> Rows:
    edges = _column_edges(rows.items, width)
    return Rows(edges, *_transposed(rows.indptr, rows.items, rows.values, edges))


@kernel
def _column_edges(items: Codes, width: int) -> Positions:
    counts = np.zeros(width + 1, np.int64)
    for item in items:
        if not 0 <= item < width:
            raise IndexError("An item's code is outside the domain.")
        counts[item + 1] += 1
    return np.cumsum(counts)


@kernel
def _column_sums(items: Codes, values: Vector, width: int) -> tuple[Doubles, Doubles]:
    sums, squares = np.zeros(width), np.zeros(width)
    for entry, item in enumerate(items):
        sums[item] += values[entry]
        squares[item] += np.float64(values[entry]) ** 2
    return sums, squares


@kernel
def _transposed(indptr: Positions, items: Codes, values: Vector, edges: Positions) -> tuple[Codes, Vector]:
    rows, moved, free = np.empty(len(items), np.int32), np.empty(len(items), np.float32), edges.copy()
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            place = free[items[entry]]
            rows[place], moved[place] = row, values[entry]
            free[items[entry]] = place + 1
    return rows, moved
