"""Entries of a matrix product at chosen places, where the whole product is not wanted."""

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodeTable, Matrix, MatrixOut, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.memory import coming, prefetch
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks, over_rows


def dense_at(vectors: Matrix, factors: Matrix, items: CodeTable) -> Matrix:
    """Returns vectors[u] · factors[i] for each i in items[u], or 0 where `factors` has no row i."""
    found = np.zeros(items.shape, np.float32)
    vectors, factors = np.ascontiguousarray(vectors), np.ascontiguousarray(factors)
    cost = items.shape[1] * factors.shape[1]
    over_rows(lambda rows: _dense_at(vectors[rows], factors, items[rows], found[rows]), len(items), cost)
    return found


def dense_on(vectors: Matrix, factors: Matrix, pattern: Rows) -> Vector:
    """Returns vectors[u] · factors[i] for each entry (u, i) of the sparse `pattern`."""
    found, vectors = np.empty_like(pattern.values), np.ascontiguousarray(vectors)

    def block(first: int, stop: int) -> None:
        _dense_on(vectors[first:stop], factors, pattern.indptr[first:], pattern.items, found)

    over_blocks(block, pattern.indptr, factors.shape[1])
    return found


@step
def _dot(vectors: Matrix, user: int, factors: Matrix, item: int) -> np.float32:
    total = np.float32(0)
    if 0 <= item < len(factors):
        for column in range(factors.shape[1]):
            total += vectors[user, column] * factors[np.uint32(item), column]
    return total


@kernel
def _dense_at(vectors: Matrix, factors: Matrix, items: CodeTable, found: MatrixOut) -> None:
    in_order = items.reshape(-1)
    for user in range(len(items)):
        for place in range(items.shape[1]):
            prefetch(factors, coming(in_order, user * items.shape[1] + place))
            found[user, place] = _dot(vectors, user, factors, items[user, place])


@kernel
def _dense_on(vectors: Matrix, factors: Matrix, indptr: Positions, items: Codes, found: VectorOut) -> None:
    for user in range(len(vectors)):
        for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            prefetch(factors, coming(items, entry))
            found[entry] = _dot(vectors, user, factors, items[entry])
