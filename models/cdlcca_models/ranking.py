"""Scores, and the exact top k of them without computing most.

score = vector · decoder row + what the neighbours of the user's own items add. The columns fall into
segments, the prior's and one a map, and Σ ‖vector's segment‖ · ‖row's segment‖ bounds the first term.
An item whose bound is below the k-th best so far is skipped, and so is a whole block of such items.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodeTable, Mask, Matrix, Positions
from cdlcca_models.kernels.pairs import dense_at, sparse_at
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.scan import BLOCK, ROUNDING, scan
from cdlcca_models.kernels.threads import over_rows

_FIRST_RUN, _RUN = 8, 128  # users


@dataclass(frozen=True)
class Ranker:
    """Items have places, the likeliest first, so that the k-th best rises early and a scan reads in order."""

    order: Codes  # the item at each place
    places: Codes  # each item's place
    count: int  # of the places that are ranked; the model lacks the items after those
    decoder: Matrix  # by place: the prior, then each map's decoder, side by side
    edges: Positions  # where each segment of columns starts, and where the last ends
    norms: Matrix  # places × segments
    ceilings: Matrix  # segments × blocks of places: the largest of those norms
    neighbours: Rows  # items × places

    @classmethod
    def build(cls, segments: list[Matrix], neighbours: Rows, known: Mask) -> Self:
        norms = np.column_stack([np.einsum("ij,ij->i", each, each) for each in segments]) ** 0.5 * (
            1 + ROUNDING
        )
        promise = (norms / np.maximum(norms.sum(0), np.finfo(np.float32).tiny)).sum(1)
        order = np.argsort(np.where(known, -promise, np.inf), kind="stable").astype(np.int32)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        edges = np.cumsum([0, *(segment.shape[1] for segment in segments)], dtype=np.int64)
        decoder = np.empty((len(order), edges[-1]), np.float32)

        def fill(items: slice) -> None:
            for segment, first, stop in zip(segments, edges, edges[1:], strict=False):
                decoder[places[items], first:stop] = segment[items]

        over_rows(fill, *decoder.shape)
        ceilings = np.maximum.reduceat(norms[order], np.arange(0, len(order), BLOCK)).T.copy()
        links = Rows(neighbours.indptr, places[neighbours.items], neighbours.values)
        return cls(order, places, int(known.sum()), decoder, edges, norms[order], ceilings, links)

    def scores(self, vectors: Matrix, seen: Rows, items: CodeTable) -> Matrix:
        places = self.places[items]
        return dense_at(vectors, self.decoder, places) + sparse_at(seen, self.neighbours, places)

    def top(self, vectors: Matrix, seen: Rows, k: int, allowed: Mask) -> tuple[CodeTable, Matrix]:
        """`seen` holds the items to leave out, and as its values the weight of each one's neighbours."""
        if len(allowed) != len(self.places):
            raise ValueError("The mask must have one entry for each of the model's items.")
        items, scores = np.empty((len(vectors), k), np.int32), np.empty((len(vectors), k), np.float32)
        links = self.neighbours.indptr, self.neighbours.items, self.neighbours.values
        model = (
            *links,
            self.order,
            self.places,
            self.count,
            self.decoder,
            self.edges,
            self.norms,
            self.ceilings,
        )

        def block(users: slice) -> None:
            # The first places are scored for nearly everyone, and one matrix product does that ten times
            # as fast. Each run of users shows how many places that is worth for the next.
            first, length, depth = users.start, _FIRST_RUN, 0
            while first < users.stop:
                run = slice(first, min(first + length, users.stop))
                head, indptr = vectors[run] @ self.decoder[:depth].T, seen.indptr[first:]
                scored = scan(
                    vectors[run],
                    head,
                    indptr,
                    seen.items,
                    seen.values,
                    allowed,
                    *model,
                    items[run],
                    scores[run],
                )
                first, length, depth = run.stop, _RUN, min(5 * scored // (4 * len(head)), self.count)

        if k:
            over_rows(block, len(vectors), self.count)
        return items, scores
