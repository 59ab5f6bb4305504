"""The loop behind `Ranker.top`. Its arguments are the fields of a `Ranker`, which explains them."""

import numpy as np

from cdlcca_models.kernels import heap
from cdlcca_models.kernels.arrays import Codes, CodeTableOut, Mask, Matrix, MatrixOut, Positions, Vector
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.memory import prefetch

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


@kernel
def scan(  # noqa: C901 (a helper would need nearly all of these arguments)
    vectors: Matrix,
    head: Matrix,  # vectors · decoder for the first places
    seen_indptr: Positions,
    seen_items: Codes,
    seen_weights: Vector,
    allowed: Mask,
    link_indptr: Positions,
    link_places: Codes,
    link_values: Vector,
    order: Codes,
    places: Codes,
    count: int,
    decoder: Matrix,
    edges: Positions,
    norms: Matrix,
    ceilings: Matrix,
    all_items: CodeTableOut,
    all_scores: MatrixOut,
) -> int:
    """Returns how many scores it needed."""
    lengths, scored = np.empty(len(ceilings), np.float32), 0
    extra = np.zeros(len(order), np.float32)  # by place: what neighbours add, or −∞ for a seen item
    reach = np.empty(ceilings.shape[1], np.float32)  # by block: the most that a score can be
    for user in range(len(vectors)):
        vector, items, scores = vectors[user], all_items[user], all_scores[user]
        width = _measure(vector, edges, lengths)

        reach.fill(0)
        theirs = slice(seen_indptr[user], seen_indptr[user + 1])
        mine, weights = seen_items[theirs], seen_weights[theirs]
        for item in mine:
            if item < len(places):
                extra[places[item]] = -np.inf
                for link in range(link_indptr[item], link_indptr[item + 1], 16):
                    prefetch(link_places, link)
                    prefetch(link_values, link)
        for entry, item in enumerate(mine):
            if item < len(places):
                for link in range(np.uint64(link_indptr[item]), np.uint64(link_indptr[item + 1])):
                    linked = np.uint32(link_places[link])
                    extra[linked] += weights[entry] * link_values[link]
                    reach[linked // BLOCK] = max(reach[linked // BLOCK], extra[linked])
        for segment, length in enumerate(lengths):
            for block in range(len(reach)):
                reach[block] += length * ceilings[segment, block]

        heap.clear(items, scores)
        floor = np.finfo(np.float32).min
        for block in range(-(-count // BLOCK)):
            if reach[block] < floor:
                continue
            for place in range(block * BLOCK, min((block + 1) * BLOCK, count)):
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
        heap.sort(items, scores)

        for item in mine:  # quicker than clearing every place
            if item < len(places):
                extra[places[item]] = 0
                for link in range(np.uint64(link_indptr[item]), np.uint64(link_indptr[item + 1])):
                    extra[np.uint32(link_places[link])] = 0
    return scored
