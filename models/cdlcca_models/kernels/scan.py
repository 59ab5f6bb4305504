"""The loop behind the exact top k. `ItemIndex` explains the arguments that describe the items."""

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.kernels import heap
from cdlcca_models.kernels.arrays import (
    ByteTable,
    Codes,
    CodesOut,
    CodeTableOut,
    Mask,
    Matrix,
    MatrixOut,
    Positions,
    Vector,
    VectorOut,
)
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.screen import quantise_query, upper_bound

BLOCK = 32
_STRETCH = 512  # the most places whose bounds are compared with one floor
ROUNDING = 1e-4  # more than float32 can be out by, as a share of the bound


@step
def _measure(vector: Vector, edges: Positions, lengths: Vector) -> int:
    """Fills in each segment's length, and returns the column after which the vector is all zeros."""
    width = 0
    for segment in range(len(lengths)):
        total = np.float32(0)
        for column in range(np.uint64(edges[segment]), np.uint64(edges[segment + 1])):
            total += vector[column] ** 2
        lengths[segment] = np.sqrt(total)
        width = edges[segment + 1] if total else width
    return width


@step
def _dot(left: Vector, right: Matrix, row: np.uint32, width: int) -> np.float32:
    total = np.float32(0)
    for column in range(width):
        total += left[column] * right[row, column]
    return total


@step
def _place(places: Codes, item: int, count: np.uint32) -> np.uint32:
    """NO_ITEM is the largest number once it is unsigned, so an item with no place gets `count`."""
    return min(np.uint32(places[np.uint32(item)]), count) if np.uint32(item) < len(places) else count


@step
def _passing(
    bounds: Vector, extra: Vector, places: range, floor: np.float32, flags: NDArray[np.uint8], found: CodesOut
) -> int:
    """Lists those of the `places` whose bounds reach the floor, and returns their number."""
    first, size, passed = np.uint64(places.start), places.stop - places.start, 0
    for offset in range(np.uint64(size)):
        flags[offset] = bounds[first + offset] + extra[first + offset] >= floor
    words = flags.view(np.uint64)  # Few pass, so eight flags are tested at once.
    for word in range(size // 8):
        if words[word]:
            for flag in range(8):
                found[np.uint64(passed)] = places.start + 8 * word + flag
                passed += flags[8 * word + flag]
    return passed


@step
def _lifted(
    links: NDArray[np.uint32],
    extra: VectorOut,
    reach: Vector,
    floor: np.float32,
    found: CodesOut,
    lifts: VectorOut,
) -> int:
    """Lists the places that `links` lift out of a skipped block, with their `extra`, which it clears."""
    passed = 0
    for entry in range(len(links)):
        link = links[entry]
        lift, extra[link] = extra[link], 0
        if lift + reach[link // np.uint32(BLOCK)] >= floor:
            found[np.uint64(passed)], lifts[np.uint64(passed)] = link, lift
            passed += 1
    return passed


@kernel
def scan(  # noqa: C901 (a helper would need nearly all of these arguments)
    vectors: Matrix,
    head: Matrix,  # upper bounds on vectors · decoder, for the first whole blocks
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
    ceilings: Matrix,
    levels: ByteTable,
    row_scales: Vector,
    column_scales: Vector,
    all_items: CodeTableOut,
    all_scores: MatrixOut,
    last: int,
) -> Codes:
    """Offers the index's items to each user's heap, and returns for how many users each block was read.

    The heaps go on from an earlier index. They are sorted if this one is the `last`.
    """
    count, blocks = np.uint32(len(order)), ceilings.shape[1]
    lengths, whole_query = np.empty(len(ceilings), np.float32), np.empty(decoder.shape[1], np.int16)
    extra = np.zeros(count + 1, np.float32)  # By place, with a spare one for items that have none.
    reach = np.empty(blocks + 1, np.float32)  # By block: the most that dense terms give, or −∞ once read.
    reads, linked = np.zeros(blocks, np.int32), np.empty(len(extra_items), np.uint32)
    found, lifts = np.empty(len(linked) + _STRETCH, np.int32), np.empty(len(linked), np.float32)
    flags, end = np.empty(_STRETCH, np.uint8), blocks * BLOCK
    for user in range(len(vectors)):
        vector, items, scores = vectors[user], all_items[user], all_scores[user]
        width = _measure(vector, edges, lengths)
        query = whole_query[:width]
        unit, slack = quantise_query(vector, column_scales, query)
        reach.fill(0)
        for segment, length in enumerate(lengths):
            for block in range(blocks):
                reach[block] += length * ceilings[segment, block]
        seen = seen_items[seen_indptr[user] : seen_indptr[user + 1]]
        for item in seen:
            extra[_place(places, item, count)] = -np.inf
        entries = range(np.uint64(extra_indptr[user]), np.uint64(extra_indptr[user + 1]))
        for entry in entries:
            link = linked[entry] = _place(places, extra_items[entry], count)
            extra[link] += extra_values[entry]

        floor, stop, depth = max(np.finfo(np.float32).min, scores[0]), 0, head.shape[1]
        extra[count] = -np.inf
        reach[: depth // BLOCK] = reach[blocks] = -np.inf
        while stop <= end:
            if stop < depth:  # Stretches grow as the floor settles.
                first, stop = stop, min(stop + min(max(stop, BLOCK), _STRETCH), depth)
                passed = _passing(head[user], extra, range(first, stop), floor, flags, found)
            else:
                block = stop // BLOCK
                while block < blocks and reach[np.uint64(block)] < floor:
                    block += 1
                first, stop = block * BLOCK, (block + 1) * BLOCK
                if block < blocks:
                    reach[block], passed = -np.inf, min(stop, len(order)) - first
                    reads[block] += 1
                    for number in range(passed):
                        found[number] = first + number
                else:
                    passed = _lifted(linked[entries.start : entries.stop], extra, reach, floor, found, lifts)

            # Bounds only rule items out, so a score has the same bits alone and in a batch.
            for number in range(passed):
                place = np.uint32(found[number])
                item, more = order[place], lifts[number] if stop > end else extra[place]
                if not allowed[np.uint32(item)]:
                    continue
                if upper_bound(query, unit, slack, levels, place) * row_scales[place] + more < floor:
                    continue
                score = _dot(vector, decoder, place, width) + more
                if score >= floor:
                    heap.offer(items, scores, item, score)
                    floor = max(floor, scores[0])
        if last:
            heap.sort(items, scores)
        for item in seen:
            extra[_place(places, item, count)] = 0
    return reads
