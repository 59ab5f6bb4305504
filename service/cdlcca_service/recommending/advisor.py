"""Answers one question from one lineup: finds the user's vectors, asks the recommender, names the items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cdlcca_models import UserVectors
from cdlcca_service.recommending import answers, questions
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_service.recommending.lineup import Lineup
from cdlcca_service.recommending.profiles import as_rows, laid_over
from cdlcca_service.recommending.recommender import Recommender
from cdlcca_store import NotFoundError, Store
from cdlcca_store.errors import quoted
from cdlcca_store.words import as_written


@dataclass(slots=True)
class Advisor:
    lineup: Lineup
    store: Store
    cache: VectorCache | None

    def recommend(self, asked: questions.RecommendQuery | questions.RecommendBody) -> answers.Recommendations:
        recommender = self.lineup.recommender(asked.target)
        only = self._sources(asked.source)
        user = self._vectors(recommender, asked, only if asked.personal else set())
        return {**_envelope(recommender, asked.user, user), "items": _listing(recommender, user, asked)}

    def predict(self, asked: questions.PredictBody) -> answers.Predictions:
        recommender = self.lineup.recommender(asked.target)
        user = self._vectors(recommender, asked, self._sources(asked.source))
        (codes,), (scores,), (ratings,) = recommender.predict(user, asked.items)
        title = recommender.catalogue.titles.get
        items: list[answers.Prediction] = [
            {
                "item": item,
                "score": score,
                "rating": rating,
                "title": title(code),
                "known": not math.isnan(score),
            }
            for item, code, score, rating in zip(asked.items, codes.tolist(), scores, ratings, strict=True)
        ]
        return {**_envelope(recommender, asked.user, user), "items": items}

    def similar(self, asked: questions.SimilarQuery) -> answers.SimilarItems:
        domain, target = (
            self.lineup.domain(asked.domain),
            asked.domain if asked.target is None else asked.target,
        )
        recommender, code = self.lineup.recommender(target), self._code(asked.domain, asked.item)
        model = recommender.model
        fan = model.like(domain.name, code) if model.domains.get(domain.name) == domain.id else None
        if fan is None and target == domain.name:
            asked = asked.model_copy(update={"exclude": [*asked.exclude, asked.item]})
        return {
            "domain": domain.name,
            "item": asked.item,
            "target": target,
            "model": model.name,
            "basis": "popular" if fan is None else "similar",
            "items": _listing(recommender, recommender.encode({}) if fan is None else fan, asked),
        }

    def explain(self, asked: questions.ExplainQuery) -> answers.Explanation:
        recommender, code = self.lineup.recommender(asked.target), self._code(asked.target, asked.item)
        model, catalogues = recommender.model, self.lineup.catalogues
        if code >= model.size or not model.known[code]:
            raise NotFoundError(
                f"The model lacks the item {quoted(asked.item)}, which had no rating when it was trained."
            )
        ratings = recommender.readable(as_rows(self.store.ratings.profiles(asked.user)))
        found = model.explain(ratings, code, self._sources(asked.source))
        return {
            "user": asked.user,
            "target": asked.target,
            "item": asked.item,
            "model": model.name,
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

    def _vectors(
        self,
        recommender: Recommender,
        asked: questions.AboutStoredUser | questions.AboutAnyUser,
        only: set[str] | None,
    ) -> UserVectors:
        given = asked.ratings if isinstance(asked, questions.AboutAnyUser) else ()
        if self.cache and asked.user and not given and only is None:
            return self._through_cache(self.cache, recommender, asked.user)
        ratings = as_rows(self.store.ratings.profiles(asked.user)) if asked.user else {}
        return recommender.encode(laid_over(ratings, given, self.lineup) if given else ratings, only=only)

    def _through_cache(self, cache: VectorCache, recommender: Recommender, user: str) -> UserVectors:
        tokens = self.store.ratings.tokens(user)
        if not tokens:
            return recommender.encode({})
        vectors = cache.get(user, recommender.model, tokens)
        if vectors is None:
            profiles = self.store.ratings.profiles(user)
            vectors = recommender.encode(as_rows(profiles))
            cache.put(
                user, recommender.model, {number: row.token for number, row in profiles.items()}, vectors
            )
        return vectors

    def _sources(self, names: Sequence[str]) -> set[str] | None:
        return {self.lineup.domain(name).name for name in names} if names else None

    def _code(self, domain: str, item: str) -> int:
        code = self.lineup.catalogues[domain].code_of.get(item)
        if code is None:
            code = self.store.items.codes(self.lineup.domain(domain), [item]).get(item)
        if code is None:
            raise NotFoundError(f"There is no item {quoted(item)} in {domain}.")
        return code


def _envelope(recommender: Recommender, user: str | None, vectors: UserVectors) -> answers.Envelope:
    model = recommender.model
    sources = model.sources_used(vectors)
    basis: answers.Basis = "personal" if sources else "popular"
    return {"user": user, "target": model.target, "model": model.name, "basis": basis, "sources": sources}


def _listing(recommender: Recommender, user: UserVectors, asked: questions.Listing) -> list[answers.Entry]:
    allowed = recommender.allowed(asked.exclude, asked.category, asked.candidates)
    page = recommender.rank(user, allowed, asked.k, asked.offset)
    names, title = recommender.catalogue.names, recommender.catalogue.titles.get
    return [
        {"item": names[code], "score": score, "rating": rating, "title": title(code)}
        for code, score, rating in zip(page.items[0].tolist(), page.scores[0], page.ratings[0], strict=True)
        if code >= 0
    ]
