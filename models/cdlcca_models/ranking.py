"""Scores, and the exact top k of them without computing most.

score = vector · decoder row + what the neighbours of the user's own items add. The columns fall into
segments, the prior's and one a map, and Σ ‖vector's segment‖ · ‖row's segment‖ bounds the first term.
An item whose bound is below the k-th best so far is skipped, and so is a whole block of such items.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models import heap
from cdlcca_models.arrays import (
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
from cdlcca_models.compiled import kernel, step
from cdlcca_models.pairs import dense_at, sparse_at
from cdlcca_models.rows import Rows
from cdlcca_models.threads import over_rows

_BLOCK = 32
_SLACK = 1.0001  # keeps a bound above its score whatever float32 rounding does


@dataclass(frozen=True)
class Ranker:
    decoder: Matrix  # the prior, then each map's decoder, side by side
    edges: Positions  # where each segment of columns starts, and where the last ends
    neighbours: Rows  # items × items
    order: Codes  # the known items, likeliest first, so that the k-th best rises early
    places: Codes  # each item's place in `order`
    norms: Matrix  # by place: each segment's length
    ceilings: Matrix  # by block of places: the largest of those

    @classmethod
    def build(cls, segments: list[Matrix], neighbours: Rows, known: Mask) -> Self:
        norms = np.column_stack([np.einsum("ij,ij->i", each, each) for each in segments]) ** 0.5 * _SLACK
        promise = (norms / np.maximum(norms.sum(0), np.finfo(np.float32).tiny)).sum(1)
        order = np.argsort(-promise, kind="stable").astype(np.int32)
        order = order[known[order]]
        places = np.full(len(known), NO_ITEM, np.int32)
        places[order] = np.arange(len(order))
        edges = np.cumsum([0, *(segment.shape[1] for segment in segments)], dtype=np.int64)
        ceilings = np.maximum.reduceat(norms[order], np.arange(0, len(order), _BLOCK))
        return cls(np.hstack(segments), edges, neighbours, order, places, norms[order], ceilings)

    def scores(self, vectors: Matrix, seen: Rows, items: CodeTable) -> Matrix:
        return dense_at(vectors, self.decoder, items) + sparse_at(seen, self.neighbours, items)

    def top(self, vectors: Matrix, seen: Rows, k: int, allowed: Mask) -> tuple[CodeTable, Matrix]:
        """`seen` holds the items to leave out, and as its values the weight of each one's neighbours."""
        if len(allowed) != len(self.places):
            raise ValueError("The mask must have one entry for each of the model's items.")
        items, scores = np.empty((len(vectors), k), np.int32), np.empty((len(vectors), k), np.float32)
        links = self.neighbours.indptr, self.neighbours.items, self.neighbours.values
        model = *links, self.decoder, self.edges, self.order, self.places, self.norms, self.ceilings

        def block(users: slice) -> None:
            indptr = seen.indptr[users.start :]
            _top(
                vectors[users], indptr, seen.items, seen.values, allowed, *model, items[users], scores[users]
            )

        if k:
            over_rows(block, len(vectors), len(self.order))
        return items, scores


@step
def _bound(lengths: Vector, norms: Matrix, row: int) -> np.float32:
    total = np.float32(0)
    for segment in range(len(lengths)):
        total += lengths[segment] * norms[row, segment]
    return total


@step
def _dot(vector: Vector, decoder: Matrix, item: int, edges: Positions, lengths: Vector) -> np.float32:
    """Passes over the segments of domains in which the user has no ratings."""
    total = np.float32(0)
    for segment in range(len(lengths)):
        if lengths[segment] > 0:
            # Unsigned, or the check for negative indices would keep the loop from using SIMD.
            for column in range(np.uint64(edges[segment]), np.uint64(edges[segment + 1])):
                total += vector[column] * decoder[item, column]
    return total


@kernel
def _top(  # noqa: C901 (Numba counts references to every array that a helper is given)
    vectors: Matrix,
    seen_indptr: Positions,
    seen_items: Codes,
    seen_weights: Vector,
    allowed: Mask,
    link_indptr: Positions,
    link_items: Codes,
    link_values: Vector,
    decoder: Matrix,
    edges: Positions,
    order: Codes,
    places: Codes,
    norms: Matrix,
    ceilings: Matrix,
    all_items: CodeTableOut,
    all_scores: MatrixOut,
) -> None:
    lengths = np.empty(len(edges) - 1, np.float32)
    # By place: what neighbours add, or −∞ for a seen item. By block: the most that they add.
    extra, block_extra = np.empty(len(order), np.float32), np.empty(len(ceilings), np.float32)
    for user in range(len(vectors)):
        vector, items, scores = vectors[user], all_items[user], all_scores[user]
        for segment in range(len(lengths)):
            lengths[segment] = np.sqrt((vector[edges[segment] : edges[segment + 1]] ** 2).sum())

        extra.fill(0)
        block_extra.fill(0)
        for entry in range(seen_indptr[user], seen_indptr[user + 1]):
            item = seen_items[entry]
            if item < len(places) and places[item] != NO_ITEM:
                extra[places[item]] = -np.inf
                for link in range(link_indptr[item], link_indptr[item + 1]):
                    place = places[link_items[link]]
                    extra[place] += seen_weights[entry] * link_values[link]
                    block_extra[place // _BLOCK] = max(block_extra[place // _BLOCK], extra[place])

        heap.clear(items, scores)
        for block in range(len(ceilings)):
            if _bound(lengths, ceilings, block) + block_extra[block] < scores[0]:
                continue
            for place in range(block * _BLOCK, min((block + 1) * _BLOCK, len(order))):
                item = order[place]
                if _bound(lengths, norms, place) + extra[place] >= scores[0] and allowed[item]:
                    score = _dot(vector, decoder, item, edges, lengths) + extra[place]
                    if score >= scores[0] and score > -np.inf:
                        heap.offer(items, scores, item, score)
        heap.sort(items, scores)
