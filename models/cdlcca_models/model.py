"""The scorer. Whatever ranks, predicts or explains gets its numbers here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cdlcca_models.cca.composite import CompositeMap, Encoder
from cdlcca_models.data.events import EventTally
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.data.trend_plan import TrendPlan
from cdlcca_models.domain_weights import DomainWeights
from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTable, Mask, Matrix, Vector
from cdlcca_models.kernels.linalg import take_rows
from cdlcca_models.kernels.products import expand
from cdlcca_models.kernels.rows import Rows, recode
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Decoder, Ranker
from cdlcca_models.ratings.predictor import RatingPredictor
from cdlcca_models.terms.cca_map import CcaMap
from cdlcca_models.terms.term import Term
from cdlcca_models.terms.trending import Trending
from cdlcca_models.text.text_model import TextModel
from cdlcca_models.users import EncodedUsers, UserVectors

MOST_ITEMS = 10_000  # Of a user's items in a domain with events, only so many of the latest move scores.


class Reason(NamedTuple):
    """What one of the user's ratings adds to a score. `event` is the code of the one that says most, or 0."""

    domain: str
    item: int
    rating: float
    contribution: float
    disliked: bool
    event: int


class Explanation(NamedTuple):
    """A score, which is the baseline plus every reason's contribution. The largest comes first."""

    score: float
    baseline: float
    because: list[Reason]


@dataclass(frozen=True)
class Model:
    """Everything that predicts one target domain.

        score(user, item) = Σ over terms of weight(user, the term's domain) · features(user) · decoder(item)

    Attributes:
        name: Its name in the registry.
        target: The domain that it predicts.
        domains: The sources and then the target, each with its id in the store.
        scales: Each domain's scale at training. None where there was none, or where it is not known.
        encoders: By domain, in the same order. The target's is the own map's.
        blend: How much each domain counts for a user.
        terms: The terms, by name.
        ranker: Their decoders.
        predictor: What predicts ratings. None for a target with no scale.
        feedback: What each domain's ratings and events meant at training.
        trends: What a refresh needs. None for a model of format 1, which cannot be refreshed.
        raters: By domain, each item's number of raters in the fit. None for a model that takes no text.
        text: What it has learnt of items' text, if its target has any.
    """

    name: str
    target: str
    domains: dict[str, int]
    scales: dict[str, tuple[float, float] | None]
    encoders: dict[str, Encoder]
    blend: DomainWeights
    terms: dict[str, Term]
    ranker: Ranker
    predictor: RatingPredictor | None
    feedback: dict[str, Feedback]
    trends: TrendPlan | None = None
    raters: dict[str, Vector] | None = None
    text: TextModel | None = None

    @staticmethod
    def load(folder: Path) -> "Model":
        """Returns the model in a `folder`. Raises `DamagedModelError` unless it is whole."""
        from cdlcca_models.format.layout import read_model  # The format is built on this class.

        return read_model(folder)

    @property
    def known(self) -> Mask:
        """Which items have a score."""
        return self.ranker.known

    @property
    def size(self) -> int:
        """The length of `known`. The model lacks every item from this code on."""
        return len(self.known)

    @property
    def follows_time(self) -> bool:
        """Whether it has terms that know the time, so that `encode` should be given the ratings' times."""
        return Trending.kind in self.terms

    @property
    def as_of(self) -> int | None:
        """The time of the latest rating that its trends include, in microseconds, if it has any."""
        term = self.terms.get(Trending.kind)
        return term.as_of if isinstance(term, Trending) else None

    def is_new(self, items: CodeTable) -> Mask:
        """Returns a mask that says which of the target's `items` had no rating in the fit."""
        new: Mask = recode(items, self.ranker.index.places) == NO_ITEM
        return new

    def is_finite(self) -> bool:
        """Returns whether all its numbers are finite."""
        arrays = [
            self.blend.base_weights,
            self.blend.crowding,
            *(each.weights for each in self.encoders.values()),
        ]
        if self.predictor:
            arrays += [
                self.predictor.loadings,
                self.predictor.own_loadings,
                self.predictor.blend.base_weights,
            ]
        return self.ranker.is_finite() and all(np.isfinite(array).all() for array in arrays)

    def composite(self, domain: str) -> CompositeMap:
        """Returns the two factors of equation 4 from that `domain`, with a row of the
        decoder for each item.
        """
        items, rows = self.ranker.index.segment(self.ranker.dense.index(CcaMap(domain).name))
        decoder = np.zeros((self.size, rows.shape[1]), np.float32)
        decoder[items] = rows
        return CompositeMap(self.encoders[domain], decoder)

    def with_terms(
        self, added: Iterable[tuple[Term, Decoder]], new_items: DenseDecoder | None = None
    ) -> Self:
        """Returns the model with these terms and their decoders, in place of any of the same names.

        If all of them are live, the cost follows their size and not the model's. `new_items` has
        rows of the fitted dense terms for items that the fit lacked, in place of any earlier such rows.
        """
        given = {term.name: (term, decoder) for term, decoder in added}
        terms, ranker = self.terms | {name: term for name, (term, _) in given.items()}, self.ranker

        def decoders(live: bool) -> dict[str, Decoder]:
            names = (name for name, term in terms.items() if term.live == live)
            return {name: given[name][1] if name in given else self.ranker.decoder(name) for name in names}

        if not all(terms[name].live for name in given):
            ranker = Ranker.build(decoders(live=False), len(ranker.index.places))
        return replace(self, terms=terms, ranker=ranker.with_live(decoders(live=True), new_items))

    def with_dislike_weights(self, weights: Mapping[str, float]) -> Self:
        """Returns the model in which a dislike has these `weights`, by domain. Other domains keep theirs."""
        encoders = dict(self.encoders)
        for domain, weight in weights.items():
            weighting = replace(encoders[domain].weighting, dislike_weight=weight)
            encoders[domain] = replace(encoders[domain], weighting=weighting)
        return replace(self, encoders=encoders)

    def widened(self, rows: Mapping[str, Codes]) -> Self:
        """Returns the model for whole catalogues, after a fit on `DomainData.compact`,
        whose codes `rows` has.
        """
        if all((each != NO_ITEM).all() for each in rows.values()):
            return self
        codes = np.flatnonzero(rows[self.target] != NO_ITEM).astype(np.int32)
        features = {name: rows[str(self.terms[name].domain)] for name in self.ranker.sparse}
        return replace(
            self,
            encoders={domain: encoder.widened(rows[domain]) for domain, encoder in self.encoders.items()},
            ranker=self.ranker.widened(codes, len(rows[self.target]), features),
            predictor=self.predictor and self.predictor.widened(rows, self.target),
            raters=self.raters and {name: take_rows(each, rows[name]) for name, each in self.raters.items()},
        )

    def encoded(
        self, ratings: Mapping[str, Rows], count: int = 1, only: Collection[str] | None = None
    ) -> EncodedUsers:
        """Returns the input of every term for some users. It takes the same arguments as `encode`."""
        return self._encoded(ratings, self._tallies(ratings), count, only)

    def encode(
        self,
        ratings: Mapping[str, Rows],
        count: int = 1,
        only: Collection[str] | None = None,
        include_seen: bool = False,
    ) -> UserVectors:
        """Works out all that scoring needs to know of some users.

        Args:
            ratings: By domain, with a row for each user. Events are sorted by item and then by time.
            count: The number of users.
            only: The domains that count, or None for all. Items of the others are still seen.
            include_seen: Whether lists leave out only dislikes. It changes no score.
        """
        tallies = self._tallies(ratings)
        users = self._encoded(ratings, tallies, count, only)
        given = ratings[self.target] if self.target in ratings else Rows.empty(count)
        seen = self.feedback[self.target].left_out(given, tallies.get(self.target), include_seen)
        features, averages = np.zeros((count, 0), np.float32), np.zeros(count, np.float32)
        if self.predictor:
            own = users.ratings[self.target] if self.target in users.ratings else Rows.empty(count)
            features = self.predictor.user_features(self.predictor.source_features(users), own)
            averages = self.predictor.averages(features, own)
        return UserVectors(*self._features(users), users.weights, seen, features, averages, users.latest)

    def fitted_features(self, users: EncodedUsers) -> Matrix:
        """Returns the features of the `users` for the dense terms that are not live, side by side."""
        return self._features(users, timeless=True)[0][:, : self.ranker.index.decoder.shape[1]]

    def sources_used(self, users: UserVectors) -> list[list[str]]:
        """Returns, for each of the `users`, the domains whose ratings moved the scores."""
        return [
            [domain for domain, weight in zip(self.domains, weights, strict=True) if weight]
            for weights in users.weights.tolist()
        ]

    def top(self, users: UserVectors, k: int, allowed: Mask | None = None) -> tuple[CodeTable, Matrix]:
        """Returns the exact best `k` of the `allowed` items that each user has not seen. See `Ranker.top`."""
        mask = self.known if allowed is None else allowed
        return self.ranker.top(
            users.vectors, self._at_present(users.sparse, users.latest), users.seen, k, mask
        )

    def scores(self, users: UserVectors, items: CodeTable) -> Matrix:
        """Returns each user's scores of their row of `items`, with NaN for an item that the model lacks."""
        return self.ranker.scores(users.vectors, self._at_present(users.sparse, users.latest), items)

    def ratings(self, users: UserVectors, items: CodeTable) -> Matrix:
        """Returns each user's predicted ratings of their row of `items`.

        An item that nobody had at training gets the user's average. In a target with no scale, all are NaN.
        """
        if self.predictor is None:
            return np.full(items.shape, np.nan, np.float32)
        predicted = self.predictor.predict_at(users.rating_features, items)
        return np.where(self.predictor.has(items), predicted, users.averages[:, None])

    def like(self, basket: Mapping[str, Codes]) -> UserVectors | None:
        """Makes a stand-in user whose scores are what having some items adds to anyone's.

        Args:
            basket: By domain, distinct items in order of code.

        Returns:
            The user, or None if the items add nothing.
        """
        known = {domain: items[items >= 0] for domain, items in basket.items()}
        if self.text and self.target in known:
            known[self.target] = self.text.with_stand_ins(known[self.target])
        ratings = {
            name: Rows.single(items, np.full(len(items), np.nan, np.float32)) for name, items in known.items()
        }
        user = self.encode(ratings)
        encoded = self.encoded(ratings)
        vectors, sparse = self._features(encoded, timeless=True)
        vectors -= self._features(encoded.blank(), timeless=True)[0]
        if vectors.any() or any(each.values.any() for each in sparse):
            return replace(user, vectors=vectors, sparse=sparse)
        # What is picked now says less of an item than the fit does, but it is all there is for a new one.
        decoders = zip(user.sparse, self.ranker.sparse.values(), strict=True)
        moves = any(len(expand(features, decoder).items) for features, decoder in decoders)
        return replace(user, vectors=vectors) if moves else None

    def item_vectors(self, items: Codes) -> Matrix:
        """Returns the known `items`' rows in the CCA maps, which point alike if the same
        people pick the items.
        """
        maps = (self.ranker.columns.get(CcaMap(domain).name, slice(0)) for domain in self.domains)
        rows = self.ranker.rows(items)
        return np.hstack([rows[:, columns] for columns in maps])

    def explain(
        self, ratings: Mapping[str, Rows], item: int, only: Collection[str] | None = None
    ) -> Explanation:
        """Splits one user's score for a known `item` exactly among their ratings, given as to `encode`."""
        user, baseline = self.encoded(ratings, only=only), 0.0
        contributions: dict[str, Any] = defaultdict(float)
        for name, term in self.terms.items():
            if weight := 1 if term.domain is None else user.weight(term.domain)[0]:
                share = term.explain(
                    user, weight * term.presence(user.latest)[0] * self.ranker.row(name, item)
                )
                baseline += share.baseline
                for domain, parts in share.contributions.items():
                    contributions[domain] += parts
        because = []
        for domain, parts in contributions.items():
            rows, counted = user.ratings[domain], (parts != 0) | (user.entries[domain].values != 0)
            disliked, events = self.feedback[domain].disliked(rows), Interactions.of(rows).events
            events = np.zeros(len(parts), np.uint8) if events is None else events
            columns = (each[counted].tolist() for each in (rows.items, rows.values, parts, disliked, events))
            because += [Reason(domain, *reason) for reason in zip(*columns, strict=True)]
        because.sort(key=lambda reason: -reason.contribution)
        vectors, sparse = self._features(user)
        score = self.ranker.scores(
            vectors, self._at_present(sparse, user.latest), np.array([[item]], np.int32)
        )
        return Explanation(float(score[0, 0]), baseline, because)

    def _tallies(self, ratings: Mapping[str, Rows]) -> dict[str, EventTally]:
        found = {name: each.tally(ratings[name]) for name, each in self.feedback.items() if name in ratings}
        return {name: tally for name, tally in found.items() if tally is not None}

    def _encoded(
        self,
        ratings: Mapping[str, Rows],
        tallies: Mapping[str, EventTally],
        count: int,
        only: Collection[str] | None,
    ) -> EncodedUsers:
        used, counted = {name: rows for name, rows in ratings.items() if only is None or name in only}, {}
        for name in tallies.keys() & used.keys():
            has_events = self.feedback[name].event_weights is not None
            counted[name] = tallies[name].counted(MOST_ITEMS if has_events else None)
            used[name] = counted[name].pairs
        users = EncodedUsers.of(used, count, self.encoders, self.blend)
        history = self.trends.reader.read(used, count) if self.trends and self.follows_time else None
        return replace(users, tallies=counted, history=history) if counted or history else users

    def _at_present(self, sparse: Sequence[Rows], latest: Vector) -> Sequence[Rows]:
        """The `sparse` features, each under its term's `presence` for users last seen at `latest`."""
        if not self.follows_time:
            return sparse
        terms = (self.terms[name] for name in self.ranker.sparse)
        return [
            rows.with_values(rows.values * term.presence(latest).repeat(rows.sizes)) if term.timed else rows
            for term, rows in zip(terms, sparse, strict=True)
        ]

    def _features(self, users: EncodedUsers, *, timeless: bool = False) -> tuple[Matrix, list[Rows]]:
        """Every term's features under its domain's weight: the dense ones side by side, and the sparse."""
        columns = self.ranker.columns
        vectors, sparse = np.zeros((len(users), self.ranker.width), np.float32), {}
        for name, term in self.terms.items():
            if (term.domain is not None and term.domain not in users.entries) or (timeless and term.timed):
                continue
            features, weights = term.encode(users), None if term.domain is None else users.weight(term.domain)
            if isinstance(features, Rows):
                scale = 1 if weights is None else weights.repeat(features.sizes)
                sparse[name] = Rows(features.indptr, features.items, features.values * scale)
            else:
                vectors[:, columns[name]] = features if weights is None else features * weights[:, None]
        return vectors, [
            sparse[name] if name in sparse else Rows.empty(len(users)) for name in self.ranker.sparse
        ]
