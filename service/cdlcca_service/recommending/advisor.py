"""Answers one question from one lineup: finds the user's vectors, asks the recommender, names the items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cdlcca_models import Model, Rows, UserVectors
from cdlcca_service.recommending import answers, questions
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_service.recommending.lineup import Lineup
from cdlcca_service.recommending.profiles import as_rows, laid_over, tokens_in
from cdlcca_service.recommending.recommender import Recommender
from cdlcca_store import NotFoundError, Store
from cdlcca_store.errors import quoted
from cdlcca_store.words import as_written


@dataclass(slots=True)
class Advisor:
    lineup: Lineup
    store: Store
    cache: VectorCache | None

    def recommend(self, asked: questions.RecommendBody) -> answers.Recommendations:
        recommender = self.lineup.recommender(asked.target)
        user = self._vectors(recommender, asked, self._sources(asked.source, asked.personal))
        return _recommendations(recommender, [asked.user], user, asked)[0]

    def recommend_to_each(self, alike: Sequence[questions.RecommendQuery]) -> list[answers.Recommendations]:
        """For questions that differ in nothing but the user."""
        asked, users = alike[0], [each.user for each in alike]
        recommender = self.lineup.recommender(asked.target)
        vectors = self._stored_vectors(recommender, users, self._sources(asked.source, asked.personal))
        return _recommendations(recommender, users, vectors, asked)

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
        (sources,) = recommender.model.sources_used(user)
        return {**_envelope(recommender.model, asked.user, sources), "items": items}

    def similar(self, asked: questions.SimilarQuery) -> answers.SimilarItems:
        domain = self.lineup.domain(asked.domain)
        target = domain.name if asked.target is None else asked.target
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
            "items": _listings(recommender, recommender.encode({}) if fan is None else fan, asked)[0],
        }

    def explain(self, asked: questions.ExplainBody) -> answers.Explanation:
        recommender, code = self.lineup.recommender(asked.target), self._code(asked.target, asked.item)
        model, catalogues = recommender.model, self.lineup.catalogues
        if code >= model.size or not model.known[code]:
            raise NotFoundError(
                f"The model lacks the item {quoted(asked.item)}, which had no rating when it was trained."
            )
        found = model.explain(recommender.readable(self._ratings(asked)), code, self._sources(asked.source))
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
        self, recommender: Recommender, asked: questions.AboutAnyUser, only: set[str] | None
    ) -> UserVectors:
        if asked.user and not asked.ratings:
            return self._stored_vectors(recommender, [asked.user], only)
        return recommender.encode(self._ratings(asked), only=only)

    def _ratings(self, asked: questions.AboutAnyUser) -> dict[int, Rows]:
        stored = as_rows(self.store.ratings.profiles(asked.user)) if asked.user else {}
        return laid_over(stored, asked.ratings, self.lineup)

    def _stored_vectors(
        self, recommender: Recommender, users: Sequence[str], only: set[str] | None
    ) -> UserVectors:
        """The cache holds what all of a user's ratings give, and nothing for a user who has none."""
        ratings, model = self.store.ratings, recommender.model
        if self.cache is None or only is not None:
            profiles = ratings.profiles_of(users)
            return recommender.encode(as_rows(*(profiles[user] for user in users)), len(users), only)

        packed = self.cache.get(
            model, {user: found for user, found in ratings.tokens_of(users).items() if found}
        )
        if missed := [user for user in users if user not in packed]:
            profiles = ratings.profiles_of(missed)
            vectors = recommender.encode(as_rows(*profiles.values()), len(profiles))
            packed |= zip(profiles, vectors.pack(), strict=True)
            self.cache.put(model, {user: tokens_in(rows) for user, rows in profiles.items() if rows}, packed)
        return UserVectors.unpack([packed[user] for user in users])

    def _sources(self, names: Sequence[str], personal: bool = True) -> set[str] | None:
        """The domains whose ratings may count, or None for all."""
        named = {self.lineup.domain(name).name for name in names}
        return (named or None) if personal else set()

    def _code(self, domain: str, item: str) -> int:
        code = self.lineup.catalogues[domain].code_of.get(item)
        if code is None:
            code = self.store.items.codes(self.lineup.domain(domain), [item]).get(item)
        if code is None:
            raise NotFoundError(f"There is no item {quoted(item)} in {domain}.")
        return code


def _envelope(model: Model, user: str | None, sources: list[str]) -> answers.Envelope:
    basis: answers.Basis = "personal" if sources else "popular"
    return {"user": user, "target": model.target, "model": model.name, "basis": basis, "sources": sources}


def _recommendations(
    recommender: Recommender, users: Sequence[str | None], vectors: UserVectors, asked: questions.Listing
) -> list[answers.Recommendations]:
    model = recommender.model
    found = zip(users, model.sources_used(vectors), _listings(recommender, vectors, asked), strict=True)
    return [{**_envelope(model, user, sources), "items": items} for user, sources, items in found]


def _listings(
    recommender: Recommender, users: UserVectors, asked: questions.Listing
) -> list[list[answers.Entry]]:
    allowed = recommender.allowed(asked.exclude, asked.category, asked.candidates)
    page = recommender.rank(users, allowed, asked.k, asked.offset)
    names, title = recommender.catalogue.names, recommender.catalogue.titles.get
    return [
        [
            {"item": names[code], "score": score, "rating": rating, "title": title(code)}
            for code, score, rating in zip(items, scores, ratings, strict=True)
            if code >= 0
        ]
        for items, scores, ratings in zip(page.items.tolist(), page.scores, page.ratings, strict=True)
    ]
