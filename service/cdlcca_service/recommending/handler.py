"""Answers a request from one snapshot: finds the user's vectors, asks the recommender, names the items."""

from collections.abc import Sequence

import numpy as np

from cdlcca_inference.arms import Assigner, Assignment
from cdlcca_inference.profiles import as_rows
from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models import NO_ITEM
from cdlcca_models.kernels.arrays import Codes
from cdlcca_models.recommending.mixing import recommend_across
from cdlcca_service.recommending import rendering, requests, responses
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_service.recommending.users import UserReader
from cdlcca_store import NotFoundError, Store
from cdlcca_store.errors import quoted

_Request = requests.RecommendQuery | requests.RecommendBody


class RequestHandler:
    """Each public method takes the request of the route of its name, and returns that route's response.

    Args:
        snapshot: The models and the items.
        store: Where the users' ratings are.
        cache: Holds users' vectors, if there is one.
    """

    def __init__(self, snapshot: ServingSnapshot, store: Store, cache: VectorCache | None) -> None:
        self._snapshot, self._store, self._users = snapshot, store, UserReader(snapshot, store, cache)

    def recommend(self, batch: Sequence[requests.Asking]) -> list[responses.AnyRecommendations]:
        """Answers a `batch` of requests that differ in nothing but the user."""
        request, users = batch[0][0], [user for _, user in batch]
        found: dict[int, responses.AnyRecommendations] = {}
        assigner = Assigner(self._snapshot, request.target, request.model, request.source, request.personal)
        for places, assignments in assigner.groups(users):
            some = [users[place] for place in places]
            lists = (
                self._lists(request, some, *assignments)
                if len(assignments) == 1
                else self._mixed(request, some, assignments)
            )
            found.update(zip(places, lists, strict=True))
        return [found[place] for place in range(len(batch))]

    def predict(self, request: requests.PredictBody) -> responses.Predictions:
        """Scores the items that the `request` names."""
        recommender = self._snapshot.recommender(request.target, request.model)
        user = self._users.vectors(
            request, [request.user], recommender, self._snapshot.sources(request.source)
        )
        page = recommender.predict(user, recommender.catalogue.codes(request.items)[np.newaxis])
        found = request.items, rendering.entries(recommender, page), np.isnan(page.scores[0]).tolist()
        (sources,) = recommender.model.sources_used(user)
        return {
            **rendering.envelope(recommender, request.user, sources),
            "items": [
                {**entry, "item": item, "known": not lacks} for item, entry, lacks in zip(*found, strict=True)
            ],
        }

    def similar(self, request: requests.SimilarQuery) -> responses.SimilarItems:
        """Lists what goes with the item that the `request` names."""
        domain = self._snapshot.domain(request.domain).name
        basket = {domain: np.array([self._code(domain, request.item)], np.int32)}
        return {"domain": domain, "item": request.item, **self._going_with(basket, request)}

    def basket(self, request: requests.SimilarBody) -> responses.BasketItems:
        """Lists what goes with all the items that the `request` names."""
        basket = {}
        for name in dict.fromkeys(each.domain for each in request.items):
            catalogue = self._snapshot.catalogues[self._snapshot.domain(name).name]
            codes = catalogue.codes(each.item for each in request.items if each.domain == name)
            basket[name] = np.unique(codes[codes >= 0])
        return self._going_with(basket, request)

    def explain(self, request: requests.ExplainQuery | requests.ExplainBody) -> responses.Explanation:
        """Splits the score of the item that the `request` names."""
        recommender = self._snapshot.recommender(request.target, request.model)
        code, only = self._code(request.target, request.item), self._snapshot.sources(request.source)
        found = recommender.explain_stored(
            self._users.ratings(request, [request.user], times=recommender.needs_times), code, only
        )
        if found is None:
            raise NotFoundError(
                f"The model lacks the item {quoted(request.item)}, as yet without a rating or text."
            )
        return {
            "user": request.user,
            "target": request.target,
            "item": request.item,
            **rendering.origin(recommender),
            "score": found.score,
            "baseline": found.baseline,
            "because": rendering.reasons(self._snapshot, found.because),
        }

    def _lists(
        self, request: _Request, ids: Sequence[str | None], assignment: Assignment
    ) -> list[responses.Recommendations]:
        recommender, only, arm = assignment
        options = request.options(recommender.model.target, self._snapshot.domain)
        users = self._users.vectors(request, ids, recommender, only, options.include_seen)
        lists = rendering.lists(recommender, recommender.recommend(users, options))
        found: list[responses.Recommendations] = [
            {**rendering.envelope(recommender, user, sources), "items": items}  # type: ignore[typeddict-item]
            for user, sources, items in zip(ids, recommender.model.sources_used(users), lists, strict=True)
        ]
        if arm:
            for each in found:
                each["arm"] = arm
        return found

    def _mixed(
        self, request: _Request, ids: Sequence[str | None], assignments: list[Assignment]
    ) -> list[responses.MixedRecommendations]:
        ratings = self._users.ratings(request, ids, times=True)
        targets = [
            each.target(ratings, len(ids), request.options(name, self._snapshot.domain))
            for name, each in zip(request.target, assignments, strict=True)
        ]
        return rendering.mixed_lists(ids, assignments, targets, recommend_across(targets))

    def _going_with(
        self, basket: dict[str, Codes], request: requests.SimilarQuery | requests.SimilarBody
    ) -> responses.BasketItems:
        target = next(iter(basket)) if request.target is None else request.target
        recommender, user = self._snapshot.recommender(target, request.model), None
        if request.user:
            ratings = as_rows(self._store.ratings.profiles(request.user, times=recommender.needs_times))
            user = recommender.encode(ratings, 1, (), request.include_seen)
        # The model knows nothing of a domain that was made anew, which has another id.
        ids, domains = recommender.model.domains, self._snapshot.domains
        basket = {name: codes for name, codes in basket.items() if ids.get(name) == domains[name].id}
        page, placed = recommender.similar(basket, request, user)
        return {
            "target": target,
            **rendering.origin(recommender),
            "basis": "similar" if placed else "popular",
            "items": rendering.lists(recommender, page)[0],
        }

    def _code(self, domain: str, item: str) -> int:
        catalogue = self._snapshot.catalogues[domain]
        (code,) = catalogue.codes([item]).tolist()
        if code == NO_ITEM:  # it may have been first rated since the catalogue was read
            code = self._store.items.codes(self._snapshot.domain(domain), [item]).get(item, NO_ITEM)
        if code == NO_ITEM or catalogue.removed[code : code + 1].any():
            raise NotFoundError(f"There is no item {quoted(item)} in {domain}.")
        return int(code)
