"""Answers a request from one snapshot: finds the user's vectors, asks the recommender, names the items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_inference.profiles import as_rows, laid_over, tokens_in
from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models import NO_ITEM, Rows, UserVectors
from cdlcca_models.kernels.arrays import Codes
from cdlcca_models.recommending import Catalogue, Page
from cdlcca_service.recommending import requests, responses
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_store import NotFoundError, Store
from cdlcca_store.errors import quoted
from cdlcca_store.experiments import Arm
from cdlcca_store.words import as_written


@dataclass(slots=True)
class RequestHandler:
    """Each public method takes the request of the route of its name, and returns that route's response."""

    snapshot: ServingSnapshot
    store: Store
    cache: VectorCache | None

    def recommend(
        self, batch: Sequence[requests.RecommendQuery | requests.RecommendBody]
    ) -> list[responses.Recommendations]:
        """Answers a `batch` of requests that differ in nothing but the user."""
        experiment = self.snapshot.experiments.get(batch[0].target)
        if experiment is None or batch[0].user is None:
            return self._lists(batch, None)
        arms = [experiment.arm(each.user or "") for each in batch]
        lists = {
            arm: iter(self._lists([each for each, its in zip(batch, arms, strict=True) if its == arm], arm))
            for arm in set(arms)
        }
        return [{**next(lists[arm]), "arm": arm} for arm in arms]

    def predict(self, request: requests.PredictBody) -> responses.Predictions:
        """Scores the items that the `request` names."""
        recommender = self.snapshot.recommender(request.target, request.model)
        user = self._vectors(recommender, [request], self.snapshot.sources(request.source))
        codes = recommender.catalogue.codes(request.items)
        _, (scores,), (ratings,) = recommender.predict(user, codes[np.newaxis])
        titles = recommender.catalogue.titles.take(codes.tolist())
        items: list[responses.Prediction] = [
            {
                "item": item,
                "score": score,
                "rating": rating,
                "title": title or None,
                "known": not math.isnan(score),
            }
            for item, title, score, rating in zip(request.items, titles, scores, ratings, strict=True)
        ]
        (sources,) = recommender.model.sources_used(user)
        return {**_envelope(recommender, request.user, sources), "items": items}

    def similar(self, request: requests.SimilarQuery) -> responses.SimilarItems:
        """Lists what goes with the item that the `request` names."""
        domain = self.snapshot.domain(request.domain).name
        basket = {domain: np.array([self._code(domain, request.item)], np.int32)}
        return {"domain": domain, "item": request.item, **self._going_with(basket, request)}

    def basket(self, request: requests.SimilarBody) -> responses.BasketItems:
        """Lists what goes with all the items that the `request` names."""
        basket = {}
        for name in dict.fromkeys(each.domain for each in request.items):
            catalogue = self.snapshot.catalogues[self.snapshot.domain(name).name]
            codes = catalogue.codes(each.item for each in request.items if each.domain == name)
            basket[name] = np.unique(codes[codes >= 0])
        return self._going_with(basket, request)

    def explain(self, request: requests.ExplainQuery | requests.ExplainBody) -> responses.Explanation:
        """Splits the score of the item that the `request` names."""
        recommender, catalogues = (
            self.snapshot.recommender(request.target, request.model),
            self.snapshot.catalogues,
        )
        code, only = self._code(request.target, request.item), self.snapshot.sources(request.source)
        found = recommender.explain_stored(self._ratings(request, recommender.needs_times), code, only)
        if found is None:
            raise NotFoundError(
                f"The model lacks the item {quoted(request.item)}, which had no rating at its last refresh."
            )
        return {
            "user": request.user,
            "target": request.target,
            "item": request.item,
            **_origin(recommender),
            "score": found.score,
            "baseline": found.baseline,
            "because": [
                {
                    "domain": reason.domain,
                    "item": catalogues[reason.domain].names.take([reason.item])[0],
                    "title": catalogues[reason.domain].titles.take([reason.item])[0] or None,
                    "rating": as_written(reason.rating),
                    "contribution": reason.contribution,
                }
                for reason in found.because
            ],
        }

    def _lists(
        self, batch: Sequence[requests.RecommendQuery | requests.RecommendBody], arm: Arm | None
    ) -> list[responses.Recommendations]:
        request, users = batch[0], [each.user for each in batch]
        recommender, personal = self.snapshot.for_arm(request.target, arm, request.model, request.personal)
        vectors = self._vectors(recommender, batch, self.snapshot.sources(request.source, personal))
        lists = _entries(recommender.catalogue, recommender.recommend(vectors, request))
        found = zip(users, recommender.model.sources_used(vectors), lists, strict=True)
        return [{**_envelope(recommender, user, used), "items": items} for user, used, items in found]

    def _going_with(
        self, basket: dict[str, Codes], request: requests.SimilarQuery | requests.SimilarBody
    ) -> responses.BasketItems:
        target = next(iter(basket)) if request.target is None else request.target
        recommender, domains = self.snapshot.recommender(target, request.model), self.snapshot.domains
        model, user = recommender.model, None
        if request.user:
            user = recommender.encode(as_rows(self.store.ratings.profiles(request.user)), only=())
        # The model knows nothing of a domain that was made anew, which has another id.
        basket = {
            name: codes for name, codes in basket.items() if model.domains.get(name) == domains[name].id
        }
        page, placed = recommender.similar(basket, request, user)
        (items,) = _entries(recommender.catalogue, page)
        return {
            "target": target,
            **_origin(recommender),
            "basis": "similar" if placed else "popular",
            "items": items,
        }

    def _ratings(self, request: requests.AboutUser, times: bool) -> dict[int, Rows]:
        ratings = as_rows(self.store.ratings.profiles(request.user, times=times)) if request.user else {}
        for name in dict.fromkeys(each.domain for each in request.ratings):
            domain = self.snapshot.domain(name)
            given = [each for each in request.ratings if each.domain == name]
            codes = self.snapshot.catalogues[name].codes(each.item for each in given)
            ratings[domain.id] = laid_over(
                ratings.get(domain.id), codes, [each.rating for each in given], domain
            )
        return ratings

    def _vectors(
        self, recommender: ServedRecommender, batch: Sequence[requests.AboutUser], only: set[str] | None
    ) -> UserVectors:
        """The cache holds what all of a user's stored ratings give, and nothing for a user who has none."""
        stored, times, users = (
            self.store.ratings,
            recommender.needs_times,
            [each.user or "" for each in batch],
        )
        if batch[0].ratings or not batch[0].user:  # a body, which is never batched
            return recommender.encode(self._ratings(batch[0], times), only=only)
        if self.cache is None or only is not None:
            profiles = stored.profiles_of(users, times=times)
            return recommender.encode(as_rows(*(profiles[user] for user in users)), len(users), only)

        packed = self.cache.get(
            recommender, {user: found for user, found in stored.tokens_of(users).items() if found}
        )
        if missed := [user for user in users if user not in packed]:
            profiles = stored.profiles_of(missed, times=times)
            vectors = recommender.encode(as_rows(*profiles.values()), len(profiles))
            packed |= zip(profiles, vectors.pack(), strict=True)
            self.cache.put(
                recommender, {user: tokens_in(rows) for user, rows in profiles.items() if rows}, packed
            )
        return UserVectors.unpack([packed[user] for user in users])

    def _code(self, domain: str, item: str) -> int:
        catalogue = self.snapshot.catalogues[domain]
        (code,) = catalogue.codes([item]).tolist()
        if code == NO_ITEM:  # it may have been first rated since the catalogue was read
            code = self.store.items.codes(self.snapshot.domain(domain), [item]).get(item, NO_ITEM)
        if code == NO_ITEM or catalogue.removed[code : code + 1].any():
            raise NotFoundError(f"There is no item {quoted(item)} in {domain}.")
        return int(code)


def _origin(recommender: ServedRecommender) -> responses.Origin:
    return {"model": recommender.model.name, "revision": recommender.revision, "as_of": recommender.as_of}


def _envelope(recommender: ServedRecommender, user: str | None, sources: list[str]) -> responses.Envelope:
    basis: responses.Basis = "personal" if sources else "popular"
    return {
        "user": user,
        "target": recommender.model.target,
        **_origin(recommender),
        "basis": basis,
        "sources": sources,
    }


def _entries(catalogue: Catalogue, page: Page) -> list[list[responses.Entry]]:
    codes, width = page.items.ravel().tolist(), page.items.shape[1]
    columns = catalogue.names.take(codes), page.scores.flat, page.ratings.flat, catalogue.titles.take(codes)
    entries: list[responses.Entry] = [
        {"item": name, "score": score, "rating": rating, "title": title or None}
        for name, score, rating, title in zip(*columns, strict=True)
    ]
    return [
        [each for each in entries[first : first + width] if each["item"]]
        for first in range(0, len(codes), width)
    ]
