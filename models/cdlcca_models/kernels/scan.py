"""The loop behind the exact top k. `ItemIndex` explains the arguments that describe the items."""

import numpy as np

from cdlcca_models.kernels import heap
from cdlcca_models.kernels.arrays import Codes, CodeTableOut, Mask, Matrix, MatrixOut, Positions, Vector
from cdlcca_models.kernels.compiled import kernel, step

BLOCK = 32
ROUNDING = 1e-4  # more than float32 can be out by, as a share of the bound


@step
def _measure(vector: Vector, edges: Positions, lengths: Vector) -> int:
    """Fills in each segment's length, and returns the column after which the vector is all zeros."""
    width = 0
    for segment in range(len(lengths)):
        total = np.float32(0)
        for column in range(edges[segment], edges[segment + 1]):
            total += vector[column] ** 2
        lengths[segment] = np.sqrt(total)
        width = edges[segment + 1] if total else width
    return width


@step
def _dot(left: Vector, right: Matrix, row: int, width: int) -> np.float32:
    total = np.float32(0)
    for column in range(width):
        total += left[column] * right[row, column]
    return total


@step
def _place(places: Codes, item: int, count: np.uint32) -> np.uint32:
    """NO_ITEM is the largest number once it is unsigned, so an item with no place gets `count`."""
    return min(np.uint32(places[np.uint32(item)]), count) if np.uint32(item) < len(places) else count


@kernel
def scan(  # noqa: C901 (a helper would need nearly all of these arguments)
    vectors: Matrix,
    head: Matrix,  # vectors · decoder for the first places
    extra_indptr: Positions,  # what the sparse terms add to each user's scores
    extra_items: Codes,
    extra_values: Vector,
    seen_indptr: Positions,
    seen_items: Codes,
    allowed: Mask,
    order: Codes,
    places: Codes,
    decoder: Matrix,
    edges: Positions,
    norms: Matrix,
    ceilings: Matrix,
    all_items: CodeTableOut,
    all_scores: MatrixOut,
    last: int,
) -> int:
    """Offers the index's items to each user's heap, and returns how many scores that needed.

    The heaps go on from an earlier index. They are sorted if this one is the `last`.
    """
    lengths, scored, count = np.empty(len(ceilings), np.float32), 0, np.uint32(len(order))
    extra = np.zeros(count + 1, np.float32)  # By place, with a spare one for items that have none.
    reach = np.empty(count // BLOCK + 1, np.float32)  # By block: the most that a score can be.
    touched = np.empty(len(extra_items), np.uint32)
    for user in range(len(vectors)):
        vector, items, scores = vectors[user], all_items[user], all_scores[user]
        width = _measure(vector, edges, lengths)
        reach.fill(0)
        seen = seen_items[seen_indptr[user] : seen_indptr[user + 1]]
        for item in seen:
            extra[_place(places, item, count)] = -np.inf
        entries = range(np.uint64(extra_indptr[user]), np.uint64(extra_indptr[user + 1]))
        for entry in entries:
            linked = touched[entry] = _place(places, extra_items[entry], count)
            extra[linked] += extra_values[entry]
            reach[linked // BLOCK] = max(reach[linked // BLOCK], extra[linked])
        for segment, length in enumerate(lengths):
            for block in range(min(len(reach), ceilings.shape[1])):
                reach[block] += length * ceilings[segment, block]

        floor = max(np.finfo(np.float32).min, scores[0])
        for block in range(-(-len(order) // BLOCK)):
            if reach[block] < floor:
                continue
            for place in range(block * BLOCK, min((block + 1) * BLOCK, len(order))):
                bound = _dot(lengths, norms, place, len(lengths))
                if bound + extra[place] < floor or not allowed[order[place]]:
                    continue
                scored += 1
                # `head` only rules items out, so a score has the same bits alone and in a batch.
                if place < head.shape[1] and head[user, place] + bound * ROUNDING + extra[place] < floor:
                    continue
                score = _dot(vector, decoder, place, width) + extra[place]
                if score >= floor:
                    heap.offer(items, scores, order[place], score)
                    floor = max(floor, scores[0])
        if last:
            heap.sort(items, scores)

        # This is quicker than clearing every place.
        for entry in entries:
            extra[touched[entry]] = 0
        for item in seen:
            extra[_place(places, item, count)] = 0
    return scored
