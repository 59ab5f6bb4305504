"""The best k of a stream of scored items. The worst is on top, and a tie goes to the lower code."""

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, Vector
from cdlcca_models.kernels.compiled import step


@step
def clear(items: Codes, scores: Vector) -> None:
    """Empties the heap that the arrays `items` and `scores` hold."""
    items.fill(NO_ITEM)
    scores.fill(-np.inf)


@step
def offer(items: Codes, scores: Vector, item: int, score: float) -> None:
    """Puts an `item` with its `score` in the heap of `items` and `scores`, if it beats the worst."""
    if _beats(item, score, items[0], scores[0]):
        _sink(items, scores, len(items), item, score)


@step
def sort(items: Codes, scores: Vector) -> None:
    """Sorts the heap of `items` and `scores` in place: best first, and unfilled places last."""
    for last in range(len(items) - 1, 0, -1):
        item, score = items[last], scores[last]
        items[last], scores[last] = items[0], scores[0]
        _sink(items, scores, last, item, score)


@step
def _beats(item: int, score: float, other: int, other_score: float) -> bool:
    return score > other_score or (score == other_score and item < other)


@step
def _sink(items: Codes, scores: Vector, size: int, item: int, score: float) -> None:
    """Puts an item in place of the top one, and lets it sink below all that are worse."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _beats(items[child], scores[child], items[child + 1], scores[child + 1]):
            child += 1
        if not _beats(item, score, items[child], scores[child]):
            break
        items[place], scores[place] = items[child], scores[child]
        place = child
    items[place], scores[place] = item, score
