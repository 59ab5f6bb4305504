"""Re-ranks the head of a list for diversity and novelty.

The pool that is re-ranked has a fixed size, and nothing here depends on how much of the list is read. So
pages are cuts of one list.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Doubles, Matrix, Vector
from cdlcca_models.model import Model
from cdlcca_models.recommending.options import ListOptions, Options
from cdlcca_models.recommending.retrieval import Candidate, Candidates

_DIVERSITY_POOL = 200
_NOVELTY_POOL = 1000
_BLOCK = 10  # places


def pool_size(options: ListOptions[Any]) -> int:
    """Returns how many of the best candidates the re-ranking in `options` draws on."""
    return _NOVELTY_POOL if options.novelty else _DIVERSITY_POOL if options.diversity else 0


class Reranker:
    """Re-ranks the lists of one `model`. It is safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def rerank(self, candidates: Candidates, options: Options) -> Iterator[Candidate]:
        """Returns one user's `candidates` in the order that `options` asks for."""
        return self._reranked(candidates, options) if pool_size(options) else candidates.after(0)

    def _reranked(self, candidates: Candidates, options: Options) -> Iterator[Candidate]:
        items, scores = candidates.head(pool_size(options))
        scored = int(np.count_nonzero(scores == scores))  # Those with no score are last, and stay there.
        if scored:
            items, doubles = items[:scored], scores[:scored].astype(float)
            order: Iterator[int] = iter(range(scored))
            if options.diversity:
                vectors = self._model.item_vectors(items[:_DIVERSITY_POOL])
                diverse = maximal_marginal_relevance(doubles[:_DIVERSITY_POOL], vectors, options.diversity)
                order = chain(diverse, range(_DIVERSITY_POOL, scored))
            if options.novelty:
                order = with_long_tail(order, items, doubles, self._popularity(items), options.novelty)
            yield from ((items.item(place), doubles.item(place)) for place in order)
        yield from candidates.after(scored)

    def _popularity(self, items: Codes) -> Vector:
        """The scores of a user with no ratings. Each is worked out once, when it is first needed."""
        known = self._known_popularity
        if len(new := items[np.isnan(known[items])]):
            known[new] = self._model.scores(self._model.encode({}), new[np.newaxis])[0]
        return known[items]

    @cached_property
    def _known_popularity(self) -> Vector:
        return np.full(self._model.size, np.nan, np.float32)


def maximal_marginal_relevance(scores: Doubles, vectors: Matrix, diversity: float) -> Iterator[int]:
    """Orders items so that each is unlike those above it.

    After the best, each next item has the highest (1 − diversity) · relevance − diversity · likeness. Its
    relevance is its score, stretched to run from 0 to 1, and its likeness the largest cosine to one above.

    Args:
        scores: The items' scores, highest first.
        vectors: A row for each item.
        diversity: From 0 to 1.

    Yields:
        Each item's place in `scores`.
    """
    tiny = np.finfo(np.float32).tiny
    relevance = (1 - diversity) * (scores - scores[-1]) / max(scores[0] - scores[-1], tiny)
    directions = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), tiny)
    likeness, best = np.full(len(scores), -1, np.float32), 0
    for _ in scores:
        yield best
        relevance[best], likeness = -np.inf, np.maximum(likeness, directions @ directions[best])
        best = int(np.argmax(relevance - diversity * likeness))


def with_long_tail(
    order: Iterator[int], items: Codes, scores: Doubles, popularity: Vector, novelty: float
) -> Iterator[int]:
    """Gives the last places of every ten to less popular items, since the first places earn the most picks.

    They are drawn without replacement, with the weight score · (rank by popularity)². Taking the heaviest
    would show everyone the same few. The lots are hashes of the item and of the list's head, so one list
    always gets the same draw.

    Args:
        order: The places of the items, in the order that they would have otherwise.
        items: Their codes, best first.
        scores: Their scores.
        popularity: Their scores for a user with no ratings.
        novelty: The share of the places to give.

    Yields:
        Each item's place in `items`.
    """
    seed = crc32(items[:_BLOCK].tobytes())
    ranks = 1 + np.argsort(np.argsort(-popularity, kind="stable"))
    weights = np.maximum(scores, np.finfo(np.float32).tiny) * ranks**2
    tail = map(int, np.argsort(-np.log(_uniforms(items, seed)) / weights))
    owed, taken = seed / 2**32, set()  # a fraction of a place goes to that fraction of the lists
    while True:
        drawn, owed = divmod(owed + novelty * _BLOCK, 1)
        for turn in range(_BLOCK):
            source = order if turn < _BLOCK - drawn else tail
            if (place := next((each for each in source if each not in taken), None)) is None:
                return
            taken.add(place)
            yield place


def _uniforms(items: Codes, seed: int) -> Doubles:
    """A number between 0 and 1 for each item, by SplitMix64's mixing steps."""
    bits = items.astype(np.uint64) | np.uint64(seed << 32)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    uniforms: Doubles = ((bits >> np.uint64(32)) + 0.5) / 2**32
    return uniforms
