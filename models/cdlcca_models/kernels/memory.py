"""The sparse kernels wait for memory, not arithmetic. Alignment and prefetching together halve the wait."""

from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from cdlcca_models.kernels.arrays import Codes, Matrix
from cdlcca_models.kernels.compiled import step

Number = TypeVar("Number", bound=np.generic)

AHEAD = 32  # entries between asking for a row and using it
_LINE = 64  # bytes in a cache line
_WORTH_ALIGNING = 100_000  # entries


def zeros(rows: int, columns: int) -> Matrix:
    """Returns `rows` × `columns` zeros. A large matrix starts on a cache line, to span fewer lines."""
    if rows * columns < _WORTH_ALIGNING:
        return np.zeros((rows, columns), np.float32)
    return _aligned_bytes(4 * rows * columns).view(np.float32).reshape(rows, columns)


def aligned_copy(data: NDArray[Number]) -> NDArray[Number]:
    """Returns a copy of `data` that starts on a cache line."""
    copy = _aligned_bytes(data.nbytes).view(data.dtype).reshape(data.shape)
    copy[:] = data
    return copy


def _aligned_bytes(size: int) -> NDArray[np.uint8]:
    block = np.zeros(size + _LINE, np.uint8)
    return block[-block.ctypes.data % _LINE :][:size]


@step
def coming(items: Codes, entry: int | np.uint64) -> int:
    """Returns the one of the `items` whose row to ask for while the `entry` is worked on."""
    item: int = items[min(np.uint64(entry + AHEAD), np.uint64(len(items) - 1))]
    return item


@step
def prefetch(matrix: np.ndarray, row: int) -> None:
    """Asks the processor to load a `row` of a `matrix`. It is harmless for one that does not exist."""
    width = matrix.strides[0]
    for offset in range(0, width, _LINE):
        _prefetch(matrix.ctypes.data + np.uint64(row * width + offset))


@step
def prefetch_columns(matrix: Matrix, row: int, column: int, count: int) -> None:
    """Does what `prefetch` does, for only `count` numbers of the row, from `column` on."""
    for offset in range(0, 4 * count, _LINE):
        _prefetch(matrix.ctypes.data + np.uint64(row * matrix.strides[0] + 4 * column + offset))


def _define_prefetch(typing_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.PointerType(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        reading, every_level, data = word(0), word(3), word(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), reading, every_level, data])

    return numba.void(numba.uint64), emit


_prefetch = intrinsic(_define_prefetch)
