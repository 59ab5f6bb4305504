"""The scorer. HTTP, the batch command and training's own measurements all get their answers here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cdlcca_models.blend import Blend
from cdlcca_models.cca.composite import CompositeMap, Encoder
from cdlcca_models.format import files
from cdlcca_models.kernels.arrays import CodeTable, Mask, Matrix
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.ranking import Ranker
from cdlcca_models.ratings.predictor import RatingPredictor
from cdlcca_models.users import UserVectors


class Reason(NamedTuple):
    domain: str
    item: int
    rating: float
    contribution: float


class Explanation(NamedTuple):
    score: float
    baseline: float
    because: list[Reason]


@dataclass(frozen=True)
class Model:
    """Everything that predicts one target domain.

    score = prior + Σ over domains of weight · vector · decoder, + the neighbours of the user's own items.
    """

    name: str
    target: str
    domains: dict[str, int]  # the sources and then the target, each with its id in the store
    encoders: dict[str, Encoder]  # in the same order: the target's is the own map's
    blend: Blend
    ranker: Ranker
    stars: RatingPredictor | None  # None for a target with no scale

    @classmethod
    def load(cls, folder: Path) -> Self:
        return files.read(cls, folder)

    @property
    def size(self) -> int:
        return len(self.ranker.places)

    @cached_property
    def known(self) -> Mask:
        """Which items the model has: those that somebody had rated."""
        return np.less(self.ranker.places, self.ranker.count)

    def is_finite(self) -> bool:
        arrays = [self.ranker.decoder, self.ranker.neighbours.values, self.blend.gains, self.blend.crowding]
        arrays += [encoder.weights for encoder in self.encoders.values()]
        if self.stars:
            arrays += [self.stars.loadings, self.stars.own_loadings, self.stars.blend.gains]
        return all(np.isfinite(array).all() for array in arrays)

    def composite(self, domain: str) -> CompositeMap:
        return CompositeMap(
            self.encoders[domain], self.ranker.decoder[self.ranker.places, self._columns[domain]]
        )

    def encode(
        self, ratings: Mapping[str, Rows], count: int = 1, only: Collection[str] | None = None
    ) -> UserVectors:
        """From `count` users' ratings, by domain. Those outside `only` move nothing, but still are seen."""
        seen = ratings[self.target] if self.target in ratings else Rows.empty(count)
        used = self._used(ratings, only)
        vectors = np.zeros((count, self.ranker.decoder.shape[1]), np.float32)
        counts = np.zeros((count, len(self.encoders)), np.float32)
        entries = {}
        for place, (domain, encoder) in enumerate(self.encoders.items()):
            if domain in used:
                entries[domain], counts[:, place] = encoder.view.weigh(used[domain])
                vectors[:, self._columns[domain]] = encoder.project(entries[domain])
        tastes, averages = self._tastes(used, vectors, counts)

        weights = self.blend.weights(counts)
        vectors[:, 0] = 1
        vectors[:, 1:] *= weights.repeat(self._widths, axis=1)
        if self.target in used:
            links = entries[self.target].values * weights[:, -1].repeat(seen.sizes)
        else:
            links = np.zeros_like(seen.values)
        return UserVectors(vectors, weights, seen.with_values(links), tastes, averages)

    def sources_used(self, users: UserVectors) -> list[list[str]]:
        """For each user, the domains whose ratings moved the scores."""
        return [list(compress(self.domains, weights)) for weights in users.weights.tolist()]

    def top(self, users: UserVectors, k: int, allowed: Mask | None = None) -> tuple[CodeTable, Matrix]:
        """The exact best items that each user has not seen, and their scores; NO_ITEM where too few are."""
        return self.ranker.top(users.vectors, users.seen, k, self.known if allowed is None else allowed)

    def scores(self, users: UserVectors, items: CodeTable) -> Matrix:
        """NaN for an item that the model lacks."""
        items, known = self._known_only(items)
        return np.where(known, self.ranker.scores(users.vectors, users.seen, items), np.float32("nan"))

    def ratings(self, users: UserVectors, items: CodeTable) -> Matrix:
        """The user's average for an item that the model lacks, and NaN in a target with no scale."""
        if self.stars is None:
            return np.full(items.shape, np.nan, np.float32)
        items, known = self._known_only(items)
        return np.where(known, self.stars.predict_at(users.tastes, items), users.averages[:, None])

    def like(self, domain: str, item: int) -> UserVectors | None:
        """A stand-in user whose scores are what having this item adds to anyone's, with no prior."""
        if domain not in self.encoders or not 0 <= item < len(self.encoders[domain].weights):
            return None
        just_it = Rows.single(np.array([item], np.int32), np.array([np.nan], np.float32))
        users = self.encode({domain: just_it})
        if not users.weights.any():
            return None
        vectors = users.vectors.copy()
        vectors[0, 0] = 0
        vectors[0, self._columns[domain]] += users.weights.max() * self.encoders[domain].centre
        return replace(users, vectors=vectors)

    def explain(
        self, ratings: Mapping[str, Rows], item: int, only: Collection[str] | None = None
    ) -> Explanation:
        """One user's score for one known item, split exactly among their ratings: the map is linear."""
        users = self.encode(ratings, only=only)
        place = self.ranker.places[item]
        baseline, because = float(self.ranker.decoder[place, 0]), []
        weights = dict(zip(self.domains, users.weights[0].tolist(), strict=True))
        for domain in self.sources_used(users)[0]:
            encoder, rows = self.encoders[domain], ratings[domain]
            decoded = weights[domain] * self.ranker.decoder[place, self._columns[domain]]
            entries = encoder.view.entries(rows).values
            usable = np.flatnonzero(entries)
            parts = entries[usable] * (encoder.weights[rows.items[usable]] @ decoded)
            if domain == self.target:
                links = self.ranker.neighbours.take(rows.items[usable].astype(np.int64))
                to_item = np.bincount(links.owners, links.values * (links.items == place), len(usable))
                parts += users.seen.values[usable] * to_item
            baseline -= float(encoder.centre @ decoded)
            found = zip(
                rows.items[usable].tolist(), rows.values[usable].tolist(), parts.tolist(), strict=True
            )
            because += [Reason(domain, *reason) for reason in found]
        because.sort(key=lambda reason: -reason.contribution)
        return Explanation(float(self.scores(users, np.array([[item]], np.int32))[0, 0]), baseline, because)

    @cached_property
    def _columns(self) -> dict[str, slice]:
        edges = self.ranker.edges.tolist()
        return {domain: slice(*edges[place : place + 2]) for place, domain in enumerate(self.domains, 1)}

    @cached_property
    def _widths(self) -> list[int]:
        return [encoder.components for encoder in self.encoders.values()]

    def _used(self, ratings: Mapping[str, Rows], only: Collection[str] | None) -> dict[str, Rows]:
        wanted = (domain for domain in self.domains if only is None or domain in only)
        return {name: ratings[name] for name in wanted if name in ratings and len(ratings[name].items)}

    def _known_only(self, items: CodeTable) -> tuple[CodeTable, Mask]:
        """Puts item 0 in place of those that the model lacks."""
        inside = np.where((items >= 0) & (items < self.size), items, 0).astype(np.int32)
        return inside, self.known[inside] & (inside == items)

    def _tastes(self, used: Mapping[str, Rows], variates: Matrix, counts: Matrix) -> tuple[Matrix, Matrix]:
        if self.stars is None:
            return np.zeros((len(counts), 0), np.float32), np.zeros(len(counts), np.float32)
        interests = {domain: variates[:, self._columns[domain]] for domain in used}
        own = used[self.target] if self.target in used else Rows.empty(len(counts))
        tastes = self.stars.tastes(self.stars.features(used, interests, counts[:, :-1]), own)
        return tastes, self.stars.averages(tastes, own)
