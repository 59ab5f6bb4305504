"""Many small ridge regressions, one a row: a user on their items' features, or an item on its raters'."""

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Doubles, Matrix, MatrixOut, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.memory import AHEAD, prefetch
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks, over_rows

_LANES = 16  # a batch is padded to whole SIMD steps
_BATCH = 256  # entries gathered at a time, so that the sums run along contiguous memory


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
def _add_products(batch: Matrix, length: int, system: Doubles) -> None:
    """Of each pair of the batch's rows, four sums at a time."""
    for one in range(len(system)):
        for other in range(0, one + 1, 4):
            a = b = c = d = np.float32(0)
            for place in range(length):
                value = batch[one, place]
                a += value * batch[other, place]
                b += value * batch[other + 1, place]
                c += value * batch[other + 2, place]
                d += value * batch[other + 3, place]
            system[one, other] += a
            system[one, other + 1] += b
            system[one, other + 2] += c
            system[one, other + 3] += d


@step
def _sum_system(
    entries: range, columns: Codes, values: Vector, features: Matrix, batch: MatrixOut, system: Doubles
) -> None:
    """The lower triangle is the matrix, and the last row the right side."""
    size = features.shape[1]
    system.fill(0)
    for first in range(entries.start, entries.stop, _BATCH):
        count = min(_BATCH, entries.stop - first)
        for place in range(count):
            prefetch(features, columns[min(first + place + AHEAD, len(columns) - 1)])
            column = np.uint64(columns[first + place])
            for feature in range(size):
                batch[feature, place] = features[column, feature]
            batch[size, place] = values[first + place]
        length = -(-count // _LANES) * _LANES
        batch[: size + 1, count:length] = 0
        _add_products(batch, length, system)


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
def _workspace(size: int) -> tuple[Matrix, Doubles]:
    return np.zeros((size + 4, _BATCH + _LANES), np.float32), np.empty((size + 1, size + 4))


@kernel
def _regress(
    indptr: Positions, columns: Codes, values: Vector, features: Matrix, ridges: Vector, solutions: MatrixOut
) -> None:
    batch, system = _workspace(len(ridges))
    for row in range(len(solutions)):
        if indptr[row] < indptr[row + 1]:
            _sum_system(range(indptr[row], indptr[row + 1]), columns, values, features, batch, system)
            _solve_system(system, ridges, solutions[row])


@kernel
def _normal_equations(
    indptr: Positions, columns: Codes, values: Vector, features: Matrix, equations: MatrixOut
) -> None:
    size = features.shape[1]
    batch, system = _workspace(size)
    for row in range(len(equations)):
        _sum_system(range(indptr[row], indptr[row + 1]), columns, values, features, batch, system)
        for one in range(size + 1):
            for other in range(min(one + 1, size)):
                equations[row, one * (one + 1) // 2 + other] = system[one, other]


@kernel
def _solve_each(equations: Matrix, ridges: Vector, solutions: MatrixOut) -> None:
    size = len(ridges)
    system = _workspace(size)[1]
    for row in range(len(equations)):
        for one in range(size + 1):
            for other in range(min(one + 1, size)):
                system[one, other] = equations[row, one * (one + 1) // 2 + other]
        _solve_system(system, ridges, solutions[row])
