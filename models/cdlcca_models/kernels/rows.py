"""Sparse rows, the one form in which ratings reach the mathematics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.kernels.arrays import (
    NO_ITEM,
    Codes,
    CodesOut,
    Mask,
    Matrix,
    Positions,
    Vector,
    VectorOut,
)
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.linalg import add_scaled
from cdlcca_models.kernels.memory import zeros
from cdlcca_models.kernels.spmm import add_product, add_transposed_product
from cdlcca_models.kernels.threads import over_blocks


@dataclass(frozen=True, slots=True)
class Rows:
    """A matrix in CSR form: a row a user, a column an item. As a rating, NaN means "seen, not rated".

    It has no width. An item past the end of the other operand is newer than the model, and is ignored.
    """

    indptr: Positions
    items: Codes
    values: Vector

    @classmethod
    def single(cls, items: Codes, values: Vector) -> Self:
        """Returns a matrix of one row, with these `items` and `values`."""
        return cls(np.array([0, len(items)], np.int64), items, values)

    @classmethod
    def stack(cls, rows: Sequence[Sequence[Any]]) -> Self:
        """Returns the matrix of `rows`, each of which is a pair of its items and its values."""
        items, values = zip(*rows, strict=True)
        indptr = np.array([0, *accumulate(map(len, items))], np.int64)
        return cls(indptr, np.concatenate(items), np.concatenate(values))

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        """Returns the rows of all the `parts`, one part below the other."""
        if len(parts) == 1:
            return parts[0]
        sizes, items, values = zip(*((part.sizes, part.items, part.values) for part in parts), strict=True)
        return Rows(np.r_[0, np.concatenate(sizes).cumsum()], np.concatenate(items), np.concatenate(values))

    @classmethod
    def empty(cls, count: int) -> Self:
        """Returns `count` rows with no entries."""
        return cls(np.zeros(count + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def sizes(self) -> Positions:
        """The number of entries in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def owners(self) -> Positions:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def count_entries(self) -> int:
        """Returns the number of entries in all the rows."""
        return len(self.items)

    def with_values(self, values: Vector) -> "Rows":
        """Returns the same entries with other `values`."""
        return Rows(self.indptr, self.items, values)

    def recoded(self, codes: Codes) -> Self:
        """Returns the same entries with each item i renamed `codes[i]`, or NO_ITEM if
        `codes` is too short for it.
        """
        return replace(self, items=recode(self.items, codes))

    def take(self, rows: Positions) -> "Rows":
        """Returns the `rows` with these numbers, in this order."""
        rows = np.ascontiguousarray(rows, np.int64)
        indptr = np.r_[0, (self.indptr[1:][rows] - self.indptr[rows]).cumsum()]
        if indptr[-1] == len(self.items) and np.array_equal(indptr[:-1], self.indptr[rows]):
            return Rows(indptr, self.items, self.values)  # only empty rows are left out
        taken = Rows(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32))

        def block(first: int, stop: int) -> None:
            starts = self.indptr[rows[first:stop]]
            _take(starts, self.items, self.values, indptr[first:], taken.items, taken.values)

        over_blocks(block, indptr, cost=1)
        return taken

    def without(self, rows: Positions) -> "Rows":
        """Returns the matrix with the `rows` of these numbers emptied."""
        sizes = self.sizes
        sizes[rows] = 0
        return replace(self.take(np.flatnonzero(sizes)), indptr=np.r_[0, sizes.cumsum()])

    def where(self, kept: Mask) -> "Rows":
        """Returns the same rows with only the entries that the mask `kept` marks."""
        return self if kept.all() else Rows(*_where(self.indptr, self.items, self.values, kept))

    def rated(self) -> "Rows":
        """Returns the same rows without the entries whose value is NaN."""
        return self.where(~np.isnan(self.values)) if np.isnan(self.values.sum()) else self

    def matmul(self, dense: Matrix, less: Vector | None = None) -> Matrix:
        """Returns X · dense, where X is this matrix, with any `less` taken from each row."""
        product = zeros(len(self), dense.shape[1])
        dense = np.ascontiguousarray(dense)

        def block(first: int, stop: int) -> None:
            if less is not None:
                product[first:stop] = -less
            add_product(self.indptr[first : stop + 1], self.items, self.values, dense, product[first:stop])

        over_blocks(block, self.indptr, dense.shape[1])
        return product

    def transpose_matmul(self, dense: Matrix, width: int) -> Matrix:
        """Returns Xᵀ · dense with `width` rows, where X is this matrix. It makes no transposed copy."""
        dense = np.ascontiguousarray(dense)

        def block(first: int, stop: int) -> Matrix:
            part = zeros(width, dense.shape[1])
            add_transposed_product(
                self.indptr[first : stop + 1], self.items, self.values, dense[first:stop], part
            )
            return part

        product, *others = over_blocks(block, self.indptr, dense.shape[1])
        for part in others:
            add_scaled(product, part, np.float32(1))
        return product


def places_of(items: NDArray[np.integer], width: int) -> Codes:
    """Returns, for each code below `width`, its place among the distinct `items`, or NO_ITEM."""
    places = np.full(width, NO_ITEM, np.int32)
    places[items] = np.arange(len(items))
    return places


def recode(items: Any, codes: Codes) -> Any:
    """Returns `codes[items]` for an array of any shape, with NO_ITEM wherever an item is outside `codes`."""
    return _recode(np.ravel(items), codes).reshape(items.shape)


@kernel
def _recode(items: Codes, codes: Codes) -> Codes:
    recoded = np.empty(len(items), np.int32)
    for entry, item in enumerate(items):
        recoded[entry] = codes[item] if 0 <= item < len(codes) else NO_ITEM
    return recoded


@kernel
def _take(
    starts: Positions,
    items: Codes,
    values: Vector,
    indptr: Positions,
    new_items: CodesOut,
    new_values: VectorOut,
) -> None:
    for row, start in enumerate(starts):
        for place in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            entry = np.uint64(start - indptr[row]) + place
            new_items[place], new_values[place] = items[entry], values[entry]


@kernel
def _where(indptr: Positions, items: Codes, values: Vector, kept: Mask) -> tuple[Positions, Codes, Vector]:
    ends = np.zeros(len(indptr), np.int64)
    new_items, new_values = np.empty(len(items), np.int32), np.empty(len(items), np.float32)
    count = 0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            new_items[count], new_values[count] = items[entry], values[entry]
            count += kept[entry]
        ends[row + 1] = count
    return ends, new_items[:count], new_values[:count]
