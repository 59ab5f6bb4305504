"""Decayed links from any domain's items to the target's, through the raters who have both."""

import sys
from typing import NamedTuple

import numpy as np

from cdlcca_models.data.history import History
from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTableOut, Mask, MatrixOut, Positions, Vector
from cdlcca_models.kernels.columns import transposed
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks
from cdlcca_models.trends.picks import Picks

_MOST_ROWS, _MOST_LINKS = 20_000, 800_000  # of one matrix, which every replica reads after every refresh
_LAST_CODE = 2**31 - 1


class Reach(NamedTuple):
    """Which of a rater's picks one of their items is linked to, and how strongly.

    Attributes:
        places: The furthest that a pick may be from the item in the rater's history.
        half_life: A link is halved for every this many places.
        before: The factor for a pick that came before the item.
        damping: The power of the item's number of raters that its links are divided by.
        links: The most links that an item keeps.
    """

    places: int
    half_life: float
    before: float
    damping: float
    links: int


ANYWHERE = Reach(sys.maxsize, np.inf, 1, 0.5, 100)
NEARBY = Reach(8, 2, 0.5, 0.75, 30)


class Linker:
    """Works out matrices of links, which have a row for each of a history's columns.

    link(j, i) = Σ over their raters (the pick's weight · closeness / √entries in reach) / j's raters^damping
    """

    def __init__(self, history: History, picks: Picks, reach: Reach, least_raters: int) -> None:
        """Prepares for the `picks` of a `history`, within a `reach`.

        An item with under `least_raters` raters has no links, since they would show one person's picks.
        """
        rows, last = history.rows, int(history.places.max(initial=0)) + 1
        furthest = min(reach.places, last)
        # All the histories lie on one line, with gaps that keep each rater out of the next one's reach.
        line = rows.owners * (2.0 * last + 1) + history.places
        self._firsts = np.searchsorted(line[picks.entries], line - furthest)
        self._stops = np.searchsorted(line[picks.entries], line + furthest, "right")
        damping = np.clip(rows.sizes, 1, 2 * furthest).astype(np.float32) ** -0.5
        entries = Rows(np.arange(len(line) + 1), rows.items, damping.repeat(rows.sizes))
        entries = entries.where((rows.values > 0) & (self._stops > self._firsts))
        self._by_column = transposed(entries, int(rows.items.max(initial=0)) + 1)
        raters = self._by_column.sizes
        commonest = np.argsort(-raters, kind="stable")[:_MOST_ROWS]
        self._columns = np.sort(commonest[raters[commonest] >= least_raters])
        self._width = min(reach.links, _MOST_LINKS // max(len(self._columns), 1))
        distances = np.arange(-2 * furthest, 2 * furthest + 1) / 2
        closeness = np.exp2(-abs(distances) / reach.half_life) * np.where(distances > 0, reach.before, 1)
        self._closeness = closeness.astype(np.float32)
        self._places = (2 * history.places).astype(np.int32)
        self._history, self._picks, self._damping = history, picks, reach.damping

    def links(self, weights: Vector, wanted: Mask | None = None) -> Rows:
        """Returns the links under these `weights` of the picks, in the rows that are `wanted`, or in all."""
        columns = self._columns if wanted is None else self._columns[wanted[self._columns]]
        having, picks, domains = self._by_column.take(columns), self._picks, self._history.domains
        selves = np.where(columns % domains == domains - 1, columns // domains, NO_ITEM).astype(np.int32)
        shape = len(columns), self._width
        items, links = np.full(shape, NO_ITEM, np.int32), np.zeros(shape, np.float32)
        places, pick_places = self._places, self._places[picks.entries]

        def block(first: int, stop: int) -> None:
            _strongest(
                *(having.indptr[first:], having.items, having.values, selves[first:]),
                self._firsts,
                self._stops,
                places,
                picks.items,
                weights,
                pick_places,
                self._closeness,
                picks.width,
                items[first:stop],
                links[first:stop],
            )

        over_blocks(block, having.indptr, cost=20)
        links /= having.sizes.astype(np.float32)[:, None] ** self._damping
        found, sizes = items != NO_ITEM, np.zeros(len(self), np.int64)
        sizes[columns] = found.sum(1)
        return Rows(np.r_[0, sizes.cumsum()], items[found], links[found])

    def __len__(self) -> int:
        return len(self._by_column)


@step
def _largest_first(keys: Positions, size: int, count: int) -> None:
    """Moves the `count` largest of the first `size` keys, which are distinct, to the front (quickselect).

    The inner loop has no branch to mispredict, which makes it several times as fast as a heap.
    """
    first, stop = 0, size
    while first < count < stop:
        middle = (first + stop) // 2
        pivot, keys[middle], edge = keys[middle], keys[stop - 1], np.uint64(first)
        for place in range(np.uint64(first), np.uint64(stop - 1)):
            key = keys[place]
            keys[place], keys[edge] = keys[edge], key
            edge += np.uint64(key > pivot)
        keys[stop - 1], keys[edge] = keys[edge], pivot
        if np.int64(edge) < count:
            first = int(np.int64(edge)) + 1
        else:
            stop = int(np.int64(edge))


@kernel
def _strongest(
    indptr: Positions,  # each row's entries in the history, and their weights
    entries: Codes,
    entry_weights: Vector,
    selves: Codes,  # the target's item that each row is, if it is one
    firsts: Positions,  # for each entry, the picks in its reach, and its place in halves
    stops: Positions,
    places: Codes,
    items: Codes,  # for each pick
    weights: Vector,
    pick_places: Codes,
    closeness: Vector,  # by the difference of places, with 0 in the middle
    width: int,
    best_items: CodeTableOut,
    best_links: MatrixOut,
) -> None:
    sums, met = np.zeros(width, np.float32), np.empty(width + 1, np.uint32)
    # Positive numbers are in the order of their bits, so one key holds a link and its item.
    bits, link_bits, keys = sums.view(np.uint32), best_links.view(np.uint32), np.empty(width + 1, np.int64)
    tiny = np.float32(1e-30)  # A sum is never 0 once its item has been met.
    for row in range(len(best_items)):
        count, kept, itself = np.uint64(0), np.uint64(0), selves[row]
        for at in range(indptr[row], indptr[row + 1]):
            entry, weight = np.uint32(entries[at]), entry_weights[at]
            middle = len(closeness) // 2 - places[entry]
            for pick in range(np.uint64(firsts[entry]), np.uint64(stops[entry])):
                item = met[count] = np.uint32(items[pick])
                count += np.uint64(sums[item] == 0)
                sums[item] += weight * weights[pick] * closeness[np.uint32(middle + pick_places[pick])] + tiny
        for found in range(count):
            other = met[found]
            keys[kept] = np.int64(bits[other]) << 32 | _LAST_CODE - other  # A tie goes to the lower code.
            kept += np.uint64((sums[other] >= np.float32(1e-20)) & (other != itself))
            sums[other] = 0
        _largest_first(keys, int(np.int64(kept)), best_items.shape[1])
        for place in range(min(np.int64(kept), best_items.shape[1])):
            best_items[row, place] = _LAST_CODE - (keys[place] & _LAST_CODE)
            link_bits[row, place] = keys[place] >> 32
