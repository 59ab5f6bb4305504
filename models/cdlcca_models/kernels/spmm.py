"""Products of a sparse matrix and a thin, dense one, where a fit spends most of its time."""

from collections.abc import Callable

import numpy as np

from cdlcca_models.kernels import simd
from cdlcca_models.kernels.arrays import Codes, Matrix, MatrixOut, Positions, Vector
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.memory import coming, prefetch_columns


def _gather(width: int) -> Callable[..., int]:
    """Makes the step that adds up one row of a product, `width` columns at a time while so many are left."""

    def gather(
        entries: range, items: Codes, values: Vector, dense: Matrix, product: MatrixOut, row: int, column: int
    ) -> int:
        while column + width <= dense.shape[1]:
            total = simd.load(product, row, column, width)
            for entry in entries:
                prefetch_columns(dense, coming(items, entry), column, width)
                if values[entry] != 0 and np.uint32(items[entry]) < len(dense):
                    total = simd.multiply_add(
                        total, values[entry], simd.load(dense, items[entry], column, width)
                    )
            simd.store(product, row, column, total)
            column += width
        return column

    return step(gather)


def _scatter(width: int) -> Callable[..., int]:
    """Makes the step that adds one dense row to its items' rows of a product, in the same way."""

    def scatter(
        entries: range, items: Codes, values: Vector, dense: Matrix, product: MatrixOut, row: int, column: int
    ) -> int:
        while column + width <= dense.shape[1]:
            addend = simd.load(dense, row, column, width)
            for entry in entries:
                prefetch_columns(product, coming(items, entry), column, width)
                if values[entry] != 0 and np.uint32(items[entry]) < len(product):
                    total = simd.load(product, items[entry], column, width)
                    simd.store(product, items[entry], column, simd.multiply_add(total, values[entry], addend))
            column += width
        return column

    return step(scatter)


_gather_64, _gather_16, _gather_4, _gather_1 = map(_gather, (64, 16, 4, 1))
_scatter_64, _scatter_16, _scatter_4, _scatter_1 = map(_scatter, (64, 16, 4, 1))


@kernel
def add_product(indptr: Positions, items: Codes, values: Vector, dense: Matrix, product: MatrixOut) -> None:
    """Adds X · `dense` to `product`. X is the CSR matrix of `indptr`, `items` and `values`."""
    for row in range(len(product)):
        given = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])), items, values, dense, product, row
        _gather_1(*given, _gather_4(*given, _gather_16(*given, _gather_64(*given, 0))))


@kernel
def add_transposed_product(
    indptr: Positions, items: Codes, values: Vector, dense: Matrix, product: MatrixOut
) -> None:
    """Adds Xᵀ · `dense` to `product`. X is the CSR matrix of `indptr`, `items` and `values`."""
    for row in range(len(dense)):
        given = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])), items, values, dense, product, row
        _scatter_1(*given, _scatter_4(*given, _scatter_16(*given, _scatter_64(*given, 0))))
