"""Many small ridge regressions, one a row: a user on their items' features, or an item on its raters'."""

import numpy as np

from cdlcca_models.kernels import simd
from cdlcca_models.kernels.arrays import Codes, Doubles, Matrix, MatrixOut, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.memory import coming, prefetch
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks, over_rows

_LANES = 16  # A batch's rows are padded to whole SIMD values.
_BATCH = 64  # entries gathered at a time, so that the sums run along contiguous memory


def regress(observed: Rows, features: Matrix, ridges: Vector) -> Matrix:
    """Solves a ridge regression for each row.

    Args:
        observed: Each row's values, by column.
        features: The features of each column.
        ridges: The ridge on each feature's weight.

    Returns:
        For each row, the w that minimises Σ (value − features[column] · w)² + Σ ridges · w².
    """
    solutions = np.zeros((len(observed), features.shape[1]), np.float32)
    features = np.ascontiguousarray(features)

    def block(first: int, stop: int) -> None:
        indptr = observed.indptr[first : stop + 1]
        _regress(indptr, observed.items, observed.values, features, ridges, solutions[first:stop])

    over_blocks(block, observed.indptr, features.shape[1] ** 2)
    return solutions


def normal_equations(observed: Rows, features: Matrix) -> Matrix:
    """Returns the normal equations of `regress` for each row of `observed`, given the `features`.

    They are packed in one row each, and those of several blocks of columns add up. `solve_each` solves them.
    """
    size, features = features.shape[1], np.ascontiguousarray(features)
    equations = np.empty((len(observed), size * (size + 3) // 2), np.float32)

    def block(first: int, stop: int) -> None:
        indptr = observed.indptr[first : stop + 1]
        _normal_equations(indptr, observed.items, observed.values, features, equations[first:stop])

    over_blocks(block, observed.indptr, size**2)
    return equations


def solve_each(equations: Matrix, ridges: Vector) -> Matrix:
    """Returns the solution of each row of packed normal `equations`, under these `ridges`."""
    solutions = np.empty((len(equations), len(ridges)), np.float32)
    over_rows(lambda rows: _solve_each(equations[rows], ridges, solutions[rows]), *equations.shape)
    return solutions


@step
def _add_products(batch: Matrix, count: int, sums: MatrixOut, row: int, column: int) -> None:
    """Adds to a tile of batchᵀ · batch, which has few enough rows to stay in registers."""
    a, b = simd.load(sums, row, column, _LANES), simd.load(sums, row + 1, column, _LANES)
    c, d = simd.load(sums, row + 2, column, _LANES), simd.load(sums, row + 3, column, _LANES)
    for place in range(count):
        floats = simd.load(batch, place, column, _LANES)
        a = simd.multiply_add(a, batch[place, np.uint64(row)], floats)
        b = simd.multiply_add(b, batch[place, np.uint64(row + 1)], floats)
        c = simd.multiply_add(c, batch[place, np.uint64(row + 2)], floats)
        d = simd.multiply_add(d, batch[place, np.uint64(row + 3)], floats)
    for offset, total in enumerate((a, b, c, d)):
        simd.store(sums, row + offset, column, total)


@step
def _sum_system(
    entries: range, columns: Codes, values: Vector, features: Matrix, batch: MatrixOut, sums: MatrixOut
) -> None:
    """The lower triangle of the `sums` is the matrix, and the row after it the right side."""
    size = features.shape[1]
    sums.fill(0)
    for first in range(entries.start, entries.stop, _BATCH):
        count = min(_BATCH, entries.stop - first)
        for place in range(count):
            entry = np.uint64(first + place)
            prefetch(features, coming(columns, entry))
            for feature in range(0, size - 3, 4):
                simd.store(batch, place, feature, simd.load(features, columns[entry], feature, 4))
            for feature in range(size - size % 4, size):
                batch[place, np.uint64(feature)] = features[np.uint32(columns[entry]), np.uint64(feature)]
            batch[place, size] = values[entry]
        for row in range(0, size + 1, 4):
            for column in range(0, min(row + 4, size), _LANES):
                _add_products(batch, count, sums, row, column)


@step
def _solve_system(system: Doubles, ridges: Vector, solution: VectorOut) -> None:
    """By Cholesky, in place."""
    size = len(ridges)
    for column in range(size):
        system[column, column] += ridges[column]
        for row in range(column, size + 1):
            rest = system[row, column]
            for earlier in range(column):
                rest -= system[row, earlier] * system[column, earlier]
            system[row, column] = (
                np.sqrt(max(rest, 1e-12)) if row == column else rest / system[column, column]
            )
    for column in range(size - 1, -1, -1):
        solution[column] = system[size, column] = system[size, column] / system[column, column]
        for earlier in range(column):
            system[size, earlier] -= system[size, column] * system[column, earlier]


@step
def _padded(size: int) -> int:
    """The width of a batch's row, which holds so many features and a value."""
    return (size // _LANES + 1) * _LANES


@kernel
def _regress(
    indptr: Positions, columns: Codes, values: Vector, features: Matrix, ridges: Vector, solutions: MatrixOut
) -> None:
    size = len(ridges)
    batch, sums = (
        np.zeros((_BATCH, _padded(size)), np.float32),
        np.empty((size + 4, _padded(size)), np.float32),
    )
    system = np.empty((size + 1, size))
    for row in range(len(solutions)):
        if indptr[row] < indptr[row + 1]:
            _sum_system(range(indptr[row], indptr[row + 1]), columns, values, features, batch, sums)
            for one in range(size + 1):
                for other in range(size):
                    system[one, other] = sums[one, other]
            _solve_system(system, ridges, solutions[row])


@kernel
def _normal_equations(
    indptr: Positions, columns: Codes, values: Vector, features: Matrix, equations: MatrixOut
) -> None:
    size = features.shape[1]
    batch, sums = (
        np.zeros((_BATCH, _padded(size)), np.float32),
        np.empty((size + 4, _padded(size)), np.float32),
    )
    for row in range(len(equations)):
        _sum_system(range(indptr[row], indptr[row + 1]), columns, values, features, batch, sums)
        for one in range(size + 1):
            for other in range(min(one + 1, size)):
                equations[row, one * (one + 1) // 2 + other] = sums[one, other]


@kernel
def _solve_each(equations: Matrix, ridges: Vector, solutions: MatrixOut) -> None:
    size = len(ridges)
    system = np.empty((size + 1, size))
    for row in range(len(equations)):
        for one in range(size + 1):
            for other in range(min(one + 1, size)):
                system[one, other] = equations[row, one * (one + 1) // 2 + other]
        _solve_system(system, ridges, solutions[row])
