"""Products of tall, thin matrices, split among our own threads and not BLAS's."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, Doubles, Matrix
from cdlcca_models.kernels.memory import zeros
from cdlcca_models.kernels.threads import over_rows, over_runs


def take_rows(table: Matrix, rows: Codes, blank: float = 0) -> Matrix:
    """Returns `table[rows]`, with a row of `blank` wherever `rows` holds NO_ITEM."""
    width = prod(table.shape[1:])
    result = zeros(len(rows), width).reshape(len(rows), *table.shape[1:])

    def take(run: slice) -> None:
        result[run] = blank
        known = rows[run] != NO_ITEM
        result[run][known] = table[rows[run][known]]

    over_rows(take, len(rows), width)
    return result


def gram(left: Matrix, right: Matrix) -> Doubles:
    """Returns leftᵀ · right, added up in double precision."""
    parts = over_rows(lambda rows: left[rows].T @ right[rows], len(left), left.shape[1] * right.shape[1])
    total: Doubles = np.sum(parts, axis=0, dtype=np.float64)
    return total


def matmul(tall: Matrix, rotation: Doubles) -> Matrix:
    """Returns tall · rotation in single precision, for a `rotation` that is small."""
    narrow, product = rotation.astype(np.float32), zeros(len(tall), rotation.shape[1])
    over_rows(lambda rows: np.matmul(tall[rows], narrow, out=product[rows]), len(tall), narrow.size)
    return product


def dots(left: Matrix, right: Matrix) -> Doubles:
    """Returns the dot product of each column of `left` with the same column of `right`."""
    parts = over_rows(lambda rows: np.einsum("ij,ij->j", left[rows], right[rows]), len(left), left.shape[1])
    total: Doubles = np.sum(parts, axis=0, dtype=np.float64)
    return total


def rotate(tall: Matrix, rotation: Doubles) -> None:
    """Replaces `tall` with tall · rotation in place, for a `rotation` that is small and square."""
    narrow = rotation.astype(np.float32)
    over_runs(lambda run: np.copyto(tall[run], tall[run] @ narrow), len(tall), narrow.size)


def add_scaled(total: Matrix, addend: Matrix, scale: ArrayLike) -> None:
    """Adds addend · scale to `total` in place."""
    scales = np.broadcast_to(scale, addend.shape)
    over_runs(lambda run: np.add(total[run], addend[run] * scales[run], total[run]), *total.shape)
