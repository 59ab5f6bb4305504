"""Many small ridge regressions, one a row: a user on their items' features, or an item on its raters'."""

import numpy as np

from cdlcca_models.arrays import Codes, Doubles, Matrix, MatrixOut, Positions, Vector
from cdlcca_models.compiled import kernel, step
from cdlcca_models.memory import AHEAD, prefetch
from cdlcca_models.rows import Rows
from cdlcca_models.threads import over_blocks

_LANES = 16  # a batch is padded to whole SIMD steps
_BATCH = 256  # entries gathered at a time, so that the sums run along contiguous memory


def regress(observed: Rows, features: Matrix, ridges: Vector) -> Matrix:
    """For each row, the w that minimises Σ (value − features[column] · w)² + Σ ridges · w²."""
    solutions = np.zeros((len(observed), features.shape[1]), np.float32)
    features = np.ascontiguousarray(features)

    def block(first: int, stop: int) -> None:
        indptr = observed.indptr[first : stop + 1]
        _regress(indptr, observed.items, observed.values, features, ridges, solutions[first:stop])

    over_blocks(block, observed.indptr, features.shape[1] ** 2)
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
def _solve_in_place(system: Doubles) -> None:
    """Cholesky. The lower triangle is the matrix, and the last row is the right side and then the answer."""
    size = len(system) - 1
    for column in range(size):
        for row in range(column, size + 1):
            rest = system[row, column]
            for earlier in range(column):
                rest -= system[row, earlier] * system[column, earlier]
            system[row, column] = (
                np.sqrt(max(rest, 1e-12)) if row == column else rest / system[column, column]
            )
    for column in range(size - 1, -1, -1):
        system[size, column] /= system[column, column]
        for earlier in range(column):
            system[size, earlier] -= system[size, column] * system[column, earlier]


@kernel
def _regress(
    indptr: Positions, columns: Codes, values: Vector, features: Matrix, ridges: Vector, solutions: MatrixOut
) -> None:
    size = features.shape[1]
    batch = np.zeros((size + 4, _BATCH + _LANES), np.float32)
    system = np.empty((size + 1, size + 4))
    for row in range(len(solutions)):
        if indptr[row] == indptr[row + 1]:
            continue
        system.fill(0)
        for first in range(indptr[row], indptr[row + 1], _BATCH):
            count = min(_BATCH, indptr[row + 1] - first)
            for place in range(count):
                prefetch(features, columns[min(first + place + AHEAD, len(columns) - 1)])
                column = np.uint64(columns[first + place])
                for feature in range(size):
                    batch[feature, place] = features[column, feature]
                batch[size, place] = values[first + place]
            length = -(-count // _LANES) * _LANES
            batch[: size + 1, count:length] = 0
            _add_products(batch, length, system)
        for feature in range(size):
            system[feature, feature] += ridges[feature]
        _solve_in_place(system)
        for feature in range(size):
            solutions[row, feature] = system[size, feature]
