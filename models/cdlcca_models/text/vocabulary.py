"""TF-IDF vectors of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Positions, Vector
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows, places_of

_MOST_TOKENS = 1_000_000
_IDF_POWER = 0.75
_RARE_SHARE = 0.5  # of its weight: what a token that no other item has adds to a vector's length
_BUCKET_BITS = 13  # of a hash's 31, the low ones, which a bucket leaves open


@dataclass(frozen=True)
class TokenVocabulary:
    """The tokens that a model knows.

    Attributes:
        hashes: Their hashes, sorted.
        columns: Each one's column in a vector. The commonest token has the first.
        weights: Each one's inverse document frequency.
    """

    hashes: Codes
    columns: Codes
    weights: Vector

    @classmethod
    def of(cls, tokens: Sequence[Rows]) -> Self:
        """Returns the vocabulary of some items' `tokens`."""
        hashes, counts = np.unique(np.concatenate([each.items for each in tokens]), return_counts=True)
        columns = places_of(np.argsort(-counts, kind="stable")[:_MOST_TOKENS], len(hashes))
        weights = (1 + np.log((1 + sum(map(len, tokens))) / (1 + counts))) ** _IDF_POWER
        weights[counts == 1] *= _RARE_SHARE
        kept = columns >= 0
        return cls(hashes[kept], columns[kept], weights[kept].astype(np.float32))

    def __len__(self) -> int:
        return len(self.hashes)

    def vectors(self, tokens: Rows) -> Rows:
        """Returns the rows of `tokens` as vectors. Each has length 1, less the part of its unknown tokens."""
        known = self._buckets, self.hashes, self.columns, self.weights
        unknown = _RARE_SHARE * float(self.weights.max(initial=1))
        return Rows(*_vectors(tokens.indptr, tokens.items, tokens.values, *known, unknown))

    @cached_property
    def _buckets(self) -> Positions:
        """Where the hashes with the same high bits start, which spares a look-up the binary search."""
        sizes = np.bincount(self.hashes >> _BUCKET_BITS, minlength=2 ** (31 - _BUCKET_BITS))
        return np.insert(sizes.cumsum(), 0, 0)


@kernel
def _vectors(
    indptr: Positions,
    tokens: Codes,
    token_weights: Vector,
    buckets: Positions,
    hashes: Codes,
    columns: Codes,
    weights: Vector,
    unknown: float,
) -> tuple[Positions, Codes, Vector]:
    ends, count = np.zeros(len(indptr), np.int64), 0
    found, values = np.empty(len(tokens), np.int32), np.empty(len(tokens), np.float32)
    for row in range(len(indptr) - 1):
        squares = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            bucket, value = tokens[entry] >> _BUCKET_BITS, token_weights[entry] * unknown
            for place in range(buckets[bucket], buckets[bucket + 1]):
                if hashes[place] == tokens[entry]:
                    found[count] = columns[place]
                    value = values[count] = token_weights[entry] * weights[place]
                    count += 1
            squares += value**2
        for entry in range(ends[row], count):
            values[entry] /= np.sqrt(squares)
        ends[row + 1] = count
    return ends, found[:count], values[:count]
