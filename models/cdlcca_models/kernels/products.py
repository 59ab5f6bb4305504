"""Products of two sparse matrices, with the parts of each sum left apart for the scan to add up."""

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodeTable, Matrix, Positions, Vector
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.memory import coming, prefetch
from cdlcca_models.kernels.rows import Rows


def expand(left: Rows, right: Rows, rows: slice = slice(None)) -> Rows:
    """Returns left[rows] · right. An item may have several entries in a row, which are to be added up."""
    first, stop, _ = rows.indices(len(left))
    indptr = left.indptr[first : stop + 1]
    return Rows(*_expand(indptr, left.items, left.values, right.indptr, right.items, right.values))


def add(left: Rows, right: Rows) -> Rows:
    """Returns left + right. Each row has the entries of `left` and then those of `right`."""
    return Rows(*_add(left.indptr, left.items, left.values, right.indptr, right.items, right.values))


def sparse_at(left: Rows, right: Rows, items: CodeTable) -> Matrix:
    """Returns (left · right)[u, i] for each i in items[u]."""
    product = expand(left, right)
    return _sums_at(product.indptr, product.items, product.values, items)


@kernel
def _expand(
    indptr: Positions,
    middle: Codes,
    values: Vector,
    right_indptr: Positions,
    right_items: Codes,
    right_values: Vector,
) -> tuple[Positions, Codes, Vector]:
    ends, size = np.zeros(len(indptr), np.int64), len(right_indptr) - 1
    for row in range(len(indptr) - 1):
        ends[row + 1] = ends[row]
        for entry in range(indptr[row], indptr[row + 1]):
            if 0 <= middle[entry] < size and values[entry] != 0:
                ends[row + 1] += right_indptr[middle[entry] + 1] - right_indptr[middle[entry]]
    items, products, filled = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32), np.uint64(0)
    for entry in range(indptr[0], indptr[-1]):
        soon = right_indptr[min(max(coming(middle, entry), 0), size)]
        for link in (soon, soon + 16):
            prefetch(right_items, link)
            prefetch(right_values, link)
        if 0 <= middle[entry] < size and values[entry] != 0:
            first, value = np.uint64(right_indptr[middle[entry]]), values[entry]
            length = np.uint64(right_indptr[middle[entry] + 1]) - first
            for offset in range(length):
                items[filled + offset] = right_items[first + offset]
                products[filled + offset] = value * right_values[first + offset]
            filled += length
    return ends, items, products


@kernel
def _add(
    indptr: Positions,
    items: Codes,
    values: Vector,
    other_indptr: Positions,
    other_items: Codes,
    other_values: Vector,
) -> tuple[Positions, Codes, Vector]:
    ends = indptr + other_indptr
    all_items, all_values = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32)
    for row in range(len(ends) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            place = np.uint64(entry + other_indptr[row])
            all_items[place], all_values[place] = items[entry], values[entry]
        for entry in range(other_indptr[row], other_indptr[row + 1]):
            place = np.uint64(entry + indptr[row + 1])
            all_items[place], all_values[place] = other_items[entry], other_values[entry]
    return ends, all_items, all_values


@kernel
def _sums_at(indptr: Positions, items: Codes, values: Vector, wanted: CodeTable) -> Matrix:
    found = np.zeros(wanted.shape, np.float32)
    sums = np.zeros(items.max() + 1 if len(items) else 0, np.float32)
    for row in range(len(wanted)):
        for entry in range(indptr[row], indptr[row + 1]):
            sums[items[entry]] += values[entry]
        for place in range(wanted.shape[1]):
            if 0 <= wanted[row, place] < len(sums):
                found[row, place] = sums[wanted[row, place]]
        for entry in range(indptr[row], indptr[row + 1]):
            sums[items[entry]] = 0
    return found
