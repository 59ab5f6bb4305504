"""Finds the items whose text is most like an item's, through an inverted index."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models.kernels import heap
from cdlcca_models.kernels.arrays import (
    NO_ITEM,
    Codes,
    CodeTable,
    CodeTableOut,
    Mask,
    Matrix,
    MatrixOut,
    Positions,
    Vector,
)
from cdlcca_models.kernels.columns import transposed
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows, recode
from cdlcca_models.kernels.threads import over_blocks

_LEAST_COSINE = 0.05
_RATERS_POWER = 0.25  # To have a rare item says more of a user than to have a common one.


@dataclass(frozen=True)
class InvertedIndex:
    """The items of one domain that others are compared with.

    Attributes:
        items: Their codes. Of two that are equally alike, the earlier is found.
        weights: The factor of each one's likeness.
        postings: For each token, the places among `items` of those in which it weighs the most.
    """

    items: Codes
    weights: Vector
    postings: Rows

    @classmethod
    def of(cls, items: Codes, raters: Vector, vectors: Rows, tokens: int, depth: int) -> Self:
        """Builds the index.

        Args:
            items: The items.
            raters: Each one's number of raters.
            vectors: Each one's vector.
            tokens: The size of the vocabulary.
            depth: The most items that a token lists.
        """
        return cls(
            items,
            np.maximum(raters, 1) ** np.float32(-_RATERS_POWER),
            strongest(transposed(vectors, tokens), depth),
        )

    def nearest(self, vectors: Rows, count: int, selves: Codes | None = None) -> tuple[CodeTable, Matrix]:
        """Finds the items that are most like some others.

        Args:
            vectors: The others' vectors.
            count: How many to find for each.
            selves: The others' codes if they are of this domain, so that none finds itself.

        Returns:
            The items, closest first and padded with NO_ITEM, and their likeness. That is the square of the
            cosine, so that one close match outweighs many loose ones, times the item's weight.
        """
        shape, postings = (len(vectors), count), self.postings
        places, cosines = np.empty(shape, np.int32), np.empty(shape, np.float32)
        own = np.full(len(vectors), NO_ITEM, np.int32) if selves is None else selves

        def block(first: int, stop: int) -> None:
            _nearest(
                *(vectors.indptr[first:], vectors.items, vectors.values, own[first:]),
                *(postings.indptr, postings.items, postings.values, self.items),
                *(places[first:stop], cosines[first:stop]),
            )

        over_blocks(block, vectors.indptr, cost=30)
        return recode(places, self.items), np.maximum(cosines, 0) ** 2 * np.append(
            self.weights, np.float32(0)
        )[places]


def strongest(rows: Rows, count: int) -> Rows:
    """Returns the `rows` with only the `count` largest entries of each. A tie goes to the earlier entry."""
    return rows.where(_among_largest(rows.indptr, rows.values, count))


@kernel
def _among_largest(indptr: Positions, values: Vector, count: int) -> Mask:
    kept = np.ones(len(values), np.bool_)
    entries, largest = np.empty(count, np.int32), np.empty(count, np.float32)
    for row in range(len(indptr) - 1):
        first, stop = indptr[row], indptr[row + 1]
        if stop - first > count:
            heap.clear(entries, largest)
            for entry in range(stop - first):
                heap.offer(entries, largest, entry, values[first + entry])
                kept[first + entry] = False
            for chosen in entries:
                kept[first + chosen] = True
    return kept


@kernel
def _nearest(
    indptr: Positions,
    tokens: Codes,
    values: Vector,
    selves: Codes,
    posting_indptr: Positions,
    posting_places: Codes,
    posting_values: Vector,
    items: Codes,
    best_places: CodeTableOut,
    best_cosines: MatrixOut,
) -> None:
    sums, met = np.zeros(len(items), np.float32), np.empty(len(items) + 1, np.uint32)
    for row in range(len(best_places)):
        count = 0
        for entry in range(indptr[row], indptr[row + 1]):
            token, value = tokens[entry], values[entry]
            for posting in range(np.uint64(posting_indptr[token]), np.uint64(posting_indptr[token + 1])):
                place = met[count] = np.uint32(posting_places[posting])
                count += sums[place] == 0
                sums[place] += value * posting_values[posting]
        best, cosines = best_places[row], best_cosines[row]
        heap.clear(best, cosines)
        for place in met[:count]:
            if sums[place] >= max(cosines[0], _LEAST_COSINE) and items[place] != selves[row]:
                heap.offer(best, cosines, place, sums[place])
            sums[place] = 0
        heap.sort(best, cosines)
