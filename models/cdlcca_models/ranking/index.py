"""The dense terms' decoders side by side, laid out so that most scores need never be computed.

The columns fall into segments, one a term, and Σ ‖vector's segment‖ · ‖row's segment‖ bounds a score. The
scan skips a block of items whose bound is below the k-th best score so far. Each of the other items gets a
close bound from its row in 8 bits, and only the few that pass are scored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Matrix, Positions
from cdlcca_models.kernels.pairs import dense_at
from cdlcca_models.kernels.rows import places_of
from cdlcca_models.kernels.scan import BLOCK, ROUNDING
from cdlcca_models.kernels.screen import Screen
from cdlcca_models.kernels.threads import over_rows


class DenseDecoder(NamedTuple):
    """A dense term's rows, one for each of its distinct `items`. It adds nothing to any other item."""

    items: Codes
    rows: Matrix

    @classmethod
    def whole(cls, rows: Matrix) -> Self:
        """Returns the decoder in which item i has `rows[i]`."""
        return cls(np.arange(len(rows), dtype=np.int32), rows)


@dataclass(frozen=True)
class ItemIndex:
    """Items have places, the likeliest first, so that the k-th best rises early and a scan reads in order.

    Attributes:
        order: The item at each place.
        places: Each item's place, or NO_ITEM.
        decoder: Places × every segment's columns.
        edges: Where each segment starts, and where the last one ends.
        ceilings: Segments × blocks of places: the largest norm of a row's segment.
        screen: `decoder` in 8 bits.
        basis: If `decoder` holds only coordinates, what they multiply to give the rows.
    """

    order: Codes
    places: Codes
    decoder: Matrix
    edges: Positions
    ceilings: Matrix
    screen: Screen
    basis: Matrix | None = None

    @classmethod
    def build(cls, segments: Sequence[DenseDecoder], size: int) -> Self:
        """Returns the index of every item that one of the `segments` has.

        All their codes are below `size`.
        """
        norms, present = np.zeros((size, len(segments)), np.float32), np.zeros(size, bool)
        for column, (items, rows) in enumerate(segments):
            norms[items, column] = np.sqrt(np.einsum("ij,ij->i", rows, rows)) * (1 + ROUNDING)
            present[items] = True
        promise = (norms / np.maximum(norms.sum(0), np.finfo(np.float32).tiny)).sum(1)
        order = np.argsort(np.where(present, -promise, np.inf), kind="stable")[: present.sum()]
        places = places_of(order, size)

        edges = np.cumsum([0, *(segment.rows.shape[1] for segment in segments)], dtype=np.int64)
        decoder = np.zeros((len(order), edges[-1]), np.float32)
        for segment, (first, stop) in zip(segments, pairwise(edges), strict=True):
            _scatter(segment.rows, decoder[:, first:stop], places[segment.items])
        ceilings = np.maximum.reduceat(norms[order], np.arange(0, len(order), BLOCK)).T.copy()
        return cls(order.astype(np.int32), places, decoder, edges, ceilings, Screen.of(decoder))

    def rows(self, places: Codes) -> Matrix:
        """Returns the rows at these `places`."""
        return self.decoder[places] if self.basis is None else self.decoder[places] @ self.basis

    def project(self, vectors: Matrix) -> Matrix:
        """Returns users' `vectors` as what multiplies `decoder`.

        Each has the same bits alone and in a batch.
        """
        if self.basis is None:
            return vectors
        axes = np.arange(len(self.basis), dtype=np.int32)[np.newaxis]
        return dense_at(vectors, self.basis, axes.repeat(len(vectors), 0))

    def segment(self, number: int, items: Codes | None = None) -> DenseDecoder:
        """Returns the segment of that `number`, for those of the `items` that the index
        has, or for all of them.
        """
        places = np.arange(len(self.order)) if items is None else self.places[items[items < len(self.places)]]
        places = places[places >= 0]
        return DenseDecoder(self.order[places], self.decoder[places, slice(*self.edges[number : number + 2])])


def _scatter(rows: Matrix, into: Matrix, places: Codes) -> None:
    def block(some: slice) -> None:
        into[places[some]] = rows[some]

    over_rows(block, *rows.shape)
