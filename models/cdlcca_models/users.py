"""What a model works out from users' ratings, once, to answer any question about them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from cdlcca_models.kernels.arrays import Matrix, Vector
from cdlcca_models.kernels.rows import Rows

_WIDTHS = struct.Struct("<3i")


@dataclass(frozen=True, slots=True)
class UserVectors:
    vectors: Matrix  # 1 for the prior, then each map's variates times its weight
    weights: Matrix  # of each of the model's domains
    seen: Rows  # the target items that they have, and the weight of each one's neighbours
    tastes: Matrix
    averages: Vector

    def __len__(self) -> int:
        return len(self.vectors)

    def pack(self) -> list[bytes]:
        """Each user's, for a cache: the row of every table, then the seen items and their weights."""
        table = np.concatenate([self.vectors, self.weights, self.tastes, self.averages[:, None]], axis=1)
        header = _WIDTHS.pack(self.vectors.shape[1], self.weights.shape[1], self.tastes.shape[1])
        items, values, spans = self.seen.items, self.seen.values, pairwise(self.seen.indptr.tolist())
        return [
            b"".join([header, row.tobytes(), items[first:stop].tobytes(), values[first:stop].tobytes()])
            for row, (first, stop) in zip(table, spans, strict=True)
        ]

    @classmethod
    def unpack(cls, packed: Sequence[bytes]) -> Self:
        """From what `pack` gave for one model. The kernels trust the result, so take no other bytes."""
        edges = [0, *accumulate(_WIDTHS.unpack_from(packed[0]))]
        width, rows, seen = edges[-1] + 1, [], []
        for each in packed:
            words = np.frombuffer(each, np.float32, offset=_WIDTHS.size)
            middle = (width + len(words)) // 2
            rows.append(words[:width])
            seen.append((words[width:middle].view(np.int32), words[middle:]))
        table = np.array(rows)
        vectors, weights, tastes = (table[:, first:stop].copy() for first, stop in pairwise(edges))
        return cls(vectors, weights, Rows.stack(seen), tastes, table[:, -1])
