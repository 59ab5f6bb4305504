"""Short runs of a matrix's row as SIMD values, which LLVM splits into whatever registers the processor has.

Numba vectorises a loop over columns by itself, but then keeps a sum over rows in memory. As one of these
values the sum stays in registers, which makes the sparse products about three times as fast.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, register_model


class _Floats(numba.types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"float32x{count}")


class _FloatsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Floats) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.count))


def _load(typing_context: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """Gives `count` numbers of a row, from `column` on. The count must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, matrix, *arguments[:3])
        return builder.load(address, typ=context.get_value_type(signature.return_type), align=4)

    return _Floats(count.literal_value)(matrix, numba.int64, numba.int64, count), emit


def _store(typing_context: Any, matrix: Any, row: Any, column: Any, floats: Any) -> Any:
    """Writes `floats` into a row, from `column` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, matrix, *arguments[:3])
        builder.store(arguments[3], builder.bitcast(address, arguments[3].type.as_pointer()), align=4)

    return numba.void(matrix, numba.int64, numba.int64, floats), emit


def _multiply_add(typing_context: Any, total: Any, factor: Any, floats: Any) -> Any:
    """Gives total + factor · floats, for a `factor` that is one number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank, word = arguments[0].type(ir.Undefined), ir.IntType(32)
        first = builder.insert_element(blank, arguments[1], word(0))
        factors = builder.shuffle_vector(first, blank, ir.VectorType(word, floats.count)(None))
        product = builder.fmul(factors, arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return floats(total, numba.float32, floats), emit


def _address(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(kind)(context, builder, matrix)
    width = builder.extract_value(array.shape, 1)
    return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])


register_model(_Floats)(_FloatsModel)
load, store, multiply_add = map(intrinsic(prefer_literal=True), (_load, _store, _multiply_add))
