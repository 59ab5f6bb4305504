"""What a model works out from users' ratings, once, to answer any question about them."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models.arrays import Matrix, Vector
from cdlcca_models.rows import Rows

_SIZES = struct.Struct("<4q")


@dataclass(frozen=True, slots=True)
class UserVectors:
    vectors: Matrix  # 1 for the prior, then each map's variates times its weight
    weights: Matrix  # of each of the model's domains
    seen: Rows  # the target items that they have, and the weight of each one's neighbours
    tastes: Matrix
    averages: Vector

    def __len__(self) -> int:
        return len(self.vectors)

    def to_bytes(self) -> bytes:
        sizes = _SIZES.pack(len(self), self.vectors.shape[1], self.weights.shape[1], self.tastes.shape[1])
        seen = self.seen
        arrays = seen.indptr, seen.items, seen.values, self.vectors, self.weights, self.tastes, self.averages
        return b"".join([sizes, *(array.tobytes() for array in arrays)])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Reads what `to_bytes` wrote. The kernels trust the result, so take no bytes from elsewhere."""
        count, *widths = _SIZES.unpack_from(data)
        indptr = np.frombuffer(data, np.int64, count + 1, _SIZES.size)
        words = np.frombuffer(data, np.float32, offset=_SIZES.size + indptr.nbytes)
        seen = int(indptr[-1])
        start, tables = 2 * seen, []
        for width in widths:
            tables.append(words[start : start + count * width].reshape(count, width))
            start += count * width
        vectors, weights, tastes = tables
        rows = Rows(indptr, words[:seen].view(np.int32), words[seen : 2 * seen])
        return cls(vectors, weights, rows, tastes, words[start:])
