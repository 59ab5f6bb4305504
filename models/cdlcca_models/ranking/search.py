"""Runs the scan over a ranker's indexes, for one user or for many."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTable, Mask, Matrix
from cdlcca_models.kernels.products import add, expand
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.scan import BLOCK, scan
from cdlcca_models.kernels.threads import over_rows
from cdlcca_models.ranking.index import ItemIndex
from cdlcca_models.ranking.sketch import Sketch

_PILOT = 32  # users, whose scans show how deep the others' will go
_RUN = 32  # users, whose bounds stay in the cache until they are read
_LEAST_SHARE = 1 / 16  # A block is worth sketching if this share of the users read it.
# A sketch pays for shortening the rows after so many users, and for finding its axes after so many pairs
# of a user and an item for each entry of a square matrix as wide as the rows.
_LEAST_USERS, _LEAST_PAIRS = 100, 25
_NO_HEAD = np.empty((0, 0), np.float32)


@dataclass(slots=True)
class Part:
    """One `index` to scan, with the users' `vectors` as it takes them, and its `allowed` items."""

    index: ItemIndex
    vectors: Matrix
    allowed: Mask

    def sketch(self, reads: Codes) -> Sketch | None:
        """Returns a sketch of the first places, if the pilot's `reads` of each block show that it pays."""
        decoder, users = self.index.decoder, len(self.vectors) - _PILOT
        depth = BLOCK * np.count_nonzero(reads[: len(decoder) // BLOCK] >= _LEAST_SHARE * _PILOT)
        if users < _LEAST_USERS or not 0 < _LEAST_PAIRS * decoder.shape[1] ** 2 < users * depth:
            return None
        return Sketch.of(self.vectors[:, : decoder.shape[1]], decoder[:depth])


def search(
    parts: Sequence[Part], terms: Sequence[tuple[Rows, Rows]], seen: Rows, k: int
) -> tuple[CodeTable, Matrix]:
    """Finds each user's best items, exactly.

    Args:
        parts: What to scan, in order. No item is allowed in more than one.
        terms: The users' features and the decoder of each sparse term.
        seen: The items to leave out for each user.
        k: The length of a list.

    Returns:
        What `Ranker.top` does.
    """
    count = len(parts[0].vectors)
    items, scores = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
    items.fill(NO_ITEM)
    scores.fill(-np.inf)
    sketches: list[Sketch | None] = [None] * len(parts)

    def scan_run(run: slice) -> list[Codes]:
        products = [expand(features, decoder, run) for features, decoder in terms]
        extra = reduce(add, products) if products else Rows.empty(run.stop - run.start)
        users = extra.indptr, extra.items, extra.values, seen.indptr[run.start :], seen.items
        return [
            scan(
                part.vectors[run],
                sketch.vectors[run] @ sketch.rows.T if sketch else _NO_HEAD,
                *users,
                part.allowed,
                *(index.order, index.places, index.decoder, index.edges, index.ceilings),
                *(index.screen.levels, index.screen.row_scales, index.screen.column_scales),
                *(items[run], scores[run], int(part is parts[-1])),
            )
            for part, sketch in zip(parts, sketches, strict=True)
            for index in [part.index]
        ]

    def after_pilot(users: slice) -> None:
        # A matrix product reads a whole sketch for each run, so a wide sketch gets longer runs.
        length = max([_RUN, *(sketch.rows.shape[1] for sketch in sketches if sketch)])
        for first in range(_PILOT + users.start, _PILOT + users.stop, length):
            scan_run(slice(first, min(first + length, _PILOT + users.stop)))

    if k:
        reads = scan_run(slice(0, min(count, _PILOT)))
        if count > _PILOT:
            sketches[:] = map(Part.sketch, parts, reads)
            over_rows(after_pilot, count - _PILOT, len(parts[0].allowed))
    return items, scores
