"""Rows in 8 bits, which bound a score from above for a quarter of the memory traffic."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.kernels.arrays import ByteTable, ByteTableOut, Matrix, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.threads import over_rows

_LARGEST_LEVEL = 127
_LEAST_SCALE = np.float32(1e-30)  # Its inverse is still a float32.
_ERROR = 0.52  # of a level: half from rounding to it, and the rest for float32's own rounding


@dataclass(frozen=True)
class Screen:
    """A quantised matrix: entry[row, column] ≈ levels[row, column] · row's scale · column's scale."""

    levels: ByteTable
    row_scales: Vector
    column_scales: Vector

    @classmethod
    def of(cls, rows: Matrix) -> Self:
        """Returns the screen of these `rows`."""
        columns = np.maximum(_mean_sizes(rows), _LEAST_SCALE)
        factors = np.reciprocal(columns)
        levels, scales = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
        over_rows(lambda some: _quantise(rows[some], factors, levels[some], scales[some]), *rows.shape)
        return cls(levels, scales, columns)


@step
def quantise_query(
    vector: Vector, column_scales: Vector, query: NDArray[np.int16]
) -> tuple[np.float32, np.float32]:
    """Writes a user's `vector` in 16 bits into `query`, for a screen with these `column_scales`.

    Returns:
        The unit and the slack that `upper_bound` needs.
    """
    largest = total = np.float32(0)
    for column in range(len(query)):
        size = abs(vector[column] * column_scales[column])
        largest, total = max(largest, size), total + size
    most = min(2**15 - 1, 2**31 // (_LARGEST_LEVEL * len(query) + 1) - 1)  # so that a sum fits in 32 bits
    unit = np.maximum(np.float32(largest / most), _LEAST_SCALE)
    for column in range(len(query)):
        query[column] = np.rint(vector[column] * column_scales[column] / unit)
    return unit, np.float32(_ERROR * (total + unit * _LARGEST_LEVEL * len(query)))


@step
def upper_bound(
    query: NDArray[np.int16], unit: np.float32, slack: np.float32, levels: ByteTable, row: np.uint32
) -> np.float32:
    """Returns what, times the scale of a `row` of `levels`, is at least its product with the vector.

    `query`, `unit` and `slack` are what `quantise_query` made of that vector.
    """
    total = np.int32(0)
    for column in range(len(query)):
        # Numba would widen the sum to 64 bits, of which SIMD holds half as many.
        total = np.int32(total + np.int32(query[column]) * np.int32(levels[row, column]))
    return np.float32(total) * unit + slack


@kernel
def _mean_sizes(rows: Matrix) -> Vector:
    sums = np.zeros(rows.shape[1], np.float32)
    for row in range(len(rows)):
        for column in range(len(sums)):
            sums[column] += abs(rows[row, column])
    for column in range(len(sums)):
        sums[column] /= max(len(rows), 1)
    return sums


@kernel
def _quantise(rows: Matrix, factors: Vector, levels: ByteTableOut, scales: VectorOut) -> None:
    sizes = np.empty(len(factors), np.float32)
    bits = sizes.view(np.int32)  # They sort as positive numbers do, and their maximum is vectorised.
    for row in range(len(rows)):
        for column in range(len(factors)):
            sizes[column] = abs(rows[row, column] * factors[column])
        largest = np.int32(0)
        for column in range(len(factors)):
            largest = max(largest, bits[column])
        scales[row] = np.maximum(np.int32(largest).view(np.float32) / _LARGEST_LEVEL, _LEAST_SCALE)
        inverse = np.float32(1) / scales[row]
        for column in range(len(factors)):
            levels[row, column] = np.rint(rows[row, column] * factors[column] * inverse)
