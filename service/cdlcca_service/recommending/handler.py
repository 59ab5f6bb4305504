"""Answers a request from one snapshot: finds the user's vectors, asks the recommender, names the items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_inference.profiles import as_rows, laid_over, tokens_in
from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models import NO_ITEM, Model, Rows, UserVectors
from cdlcca_models.recommending import Catalogue, Page
from cdlcca_service.recommending import requests, responses
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_store import NotFoundError, Store
from cdlcca_store.errors import quoted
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
        request, users = batch[0], [each.user for each in batch]
        recommender = self.snapshot.recommender(request.target)
        vectors = self._vectors(recommender, batch, self.snapshot.sources(request.source, request.personal))
        lists = _entries(recommender.catalogue, recommender.recommend(vectors, request))
        found = zip(users, recommender.model.sources_used(vectors), lists, strict=True)
        return [{**_envelope(recommender.model, user, used), "items": items} for user, used, items in found]

    def predict(self, request: requests.PredictBody) -> responses.Predictions:
        """Scores the items that the `request` names."""
        recommender = self.snapshot.recommender(request.target)
        user = self._vectors(recommender, [request], self.snapshot.sources(request.source))
        codes = recommender.catalogue.codes(request.items)
        _, (scores,), (ratings,) = recommender.predict(user, codes[np.newaxis])
        title = recommender.catalogue.titles.get
        items: list[responses.Prediction] = [
            {
                "item": item,
                "score": score,
                "rating": rating,
                "title": title(code),
                "known": not math.isnan(score),
            }
            for item, code, score, rating in zip(request.items, codes.tolist(), scores, ratings, strict=True)
        ]
        (sources,) = recommender.model.sources_used(user)
        return {**_envelope(recommender.model, request.user, sources), "items": items}

    def similar(self, request: requests.SimilarQuery) -> responses.SimilarItems:
        """Lists what goes with the item that the `request` names."""
        domain = self.snapshot.domain(request.domain)
        recommender = self.snapshot.recommender(domain.name if request.target is None else request.target)
        model, code = recommender.model, self._code(domain.name, request.item)
        is_same_domain = model.domains.get(domain.name) == domain.id  # and not one that was made anew
        page, placed = recommender.similar(domain.name, code if is_same_domain else NO_ITEM, request)
        return {
            "domain": domain.name,
            "item": request.item,
            "target": model.target,
            "model": model.name,
            "basis": "similar" if placed else "popular",
            "items": _entries(recommender.catalogue, page)[0],
        }

    def explain(self, request: requests.ExplainQuery | requests.ExplainBody) -> responses.Explanation:
        """Splits the score of the item that the `request` names."""
        recommender, catalogues = self.snapshot.recommender(request.target), self.snapshot.catalogues
        code, only = self._code(request.target, request.item), self.snapshot.sources(request.source)
        found = recommender.explain(recommender.readable(self._ratings(request)), code, only)
        if found is None:
            raise NotFoundError(
                f"The model lacks the item {quoted(request.item)}, which had no rating when it was trained."
            )
        return {
            "user": request.user,
            "target": request.target,
            "item": request.item,
            "model": recommender.model.name,
            "score": found.score,
            "baseline": found.baseline,
            "because": [
                {
                    "domain": reason.domain,
                    "item": catalogues[reason.domain].names[reason.item],
                    "title": catalogues[reason.domain].titles.get(reason.item),
                    "rating": as_written(reason.rating),
                    "contribution": reason.contribution,
                }
                for reason in found.because
            ],
        }

    def _ratings(self, request: requests.AboutUser) -> dict[int, Rows]:
        ratings = as_rows(self.store.ratings.profiles(request.user)) if request.user else {}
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
        stored, model, users = self.store.ratings, recommender.model, [each.user or "" for each in batch]
        if batch[0].ratings or not batch[0].user:  # a body, which is never batched
            return recommender.encode(self._ratings(batch[0]), only=only)
        if self.cache is None or only is not None:
            profiles = stored.profiles_of(users)
            return recommender.encode(as_rows(*(profiles[user] for user in users)), len(users), only)

        packed = self.cache.get(
            model, {user: found for user, found in stored.tokens_of(users).items() if found}
        )
        if missed := [user for user in users if user not in packed]:
            profiles = stored.profiles_of(missed)
            vectors = recommender.encode(as_rows(*profiles.values()), len(profiles))
            packed |= zip(profiles, vectors.pack(), strict=True)
            self.cache.put(model, {user: tokens_in(rows) for user, rows in profiles.items() if rows}, packed)
        return UserVectors.unpack([packed[user] for user in users])

    def _code(self, domain: str, item: str) -> int:
        code = self.snapshot.catalogues[domain].code_of.get(item)
        if code is None:
            code = self.store.items.codes(self.snapshot.domain(domain), [item]).get(item)
        if code is None:
            raise NotFoundError(f"There is no item {quoted(item)} in {domain}.")
        return code


def _envelope(model: Model, user: str | None, sources: list[str]) -> responses.Envelope:
    basis: responses.Basis = "personal" if sources else "popular"
    return {"user": user, "target": model.target, "model": model.name, "basis": basis, "sources": sources}


def _entries(catalogue: Catalogue, page: Page) -> list[list[responses.Entry]]:
    names, title = catalogue.names, catalogue.titles.get
    return [
        [
            {"item": names[code], "score": score, "rating": rating, "title": title(code)}
            for code, score, rating in zip(items, scores, ratings, strict=True)
            if code >= 0
        ]
        for items, scores, ratings in zip(page.items.tolist(), page.scores, page.ratings, strict=True)
    ]
