"""Recommending: lists, predictions, similar items and explanations."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated
from urllib.parse import unquote_plus

from fastapi import APIRouter, Body, Query
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from cdlcca_models.recommending.reranking import pool_size
from cdlcca_service.recommending import requests, responses
from cdlcca_service.recommending.handler import RequestHandler
from cdlcca_service.service import Service, TheService
from cdlcca_service.web.query import read_query
from cdlcca_service.web.replies import JsonResponse
from cdlcca_store import InvalidError
from cdlcca_store.ids import clean_id

router = APIRouter(tags=["Recommending"])

_USER = re.compile(rb"(?:^|&)user=([^&]*)")
_VISITOR = {"target": "music", "ratings": [{"domain": "book", "item": "book-1", "rating": 5}], "k": 5}
_WHY = {"target": "music", "item": "music-1", "ratings": _VISITOR["ratings"]}
_BASKET = {
    "items": [{"domain": "book", "item": "book-1"}, {"domain": "music", "item": "music-9"}],
    "target": "music",
}
_SHORTLIST = {"user": "user-1", "target": "music", "items": ["music-1", "music-9"]}


@dataclass
class RecommendFastPath:
    """Answers a valid `GET /recommend` directly, since FastAPI's routing takes longer than the answer."""

    app: ASGIApp
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers the request in `scope` if it is a valid `GET /recommend`, and else passes it on."""
        is_list = scope.get("path") == "/recommend" and scope["method"] == "GET"
        if is_list and (found := _read(scope["query_string"])):
            kind, asking = found
            await JsonResponse(await self.service.batcher.submit(kind, asking))(scope, receive, send)
        else:
            await self.app(scope, receive, send)


def _read(query: bytes) -> tuple[bytes, requests.Asking] | None:
    """Splits a query into what it asks and for whom. For None, the long way explains what is wrong."""
    if not (found := _USER.search(query)):
        return None
    kind = query[: found.start(1)] + b"anyone" + query[found.end(1) :]
    try:
        return kind, (_validated(kind), clean_id(unquote_plus(found[1].decode("ascii"), errors="strict")))
    except (InvalidError, UnicodeDecodeError, ValidationError):
        return None


@lru_cache(64)
def _validated(kind: bytes) -> requests.RecommendQuery:
    """A site sends the same few queries for all its users, so each is validated once."""
    return requests.RecommendQuery.model_validate(read_query(kind, requests.RecommendQuery))


@router.get("/recommend", response_model=responses.AnyRecommendations)
async def recommend(
    request: Annotated[requests.RecommendQuery, Query()], service: TheService
) -> JsonResponse:
    """The exact top `k` items for a user, without those that they have rated and those that are hidden.

    A user with no useful ratings gets the popular list. Listed items that the model lacks come last. With
    several targets, one list mixes them, and each item has its `domain`.
    """
    return JsonResponse((await service.recommend([(request, request.user)]))[0])


@router.post("/recommend", response_model=responses.AnyRecommendations)
async def recommend_from_ratings(
    request: Annotated[requests.RecommendBody, Body(examples=[_VISITOR])], service: TheService
) -> JsonResponse:
    """As `GET /recommend`, with room for long filters and for ratings that are not to be stored."""
    return JsonResponse((await service.recommend([(request, request.user)]))[0])


@router.post("/predict", response_model=responses.Predictions)
async def predict(
    request: Annotated[requests.PredictBody, Body(examples=[_SHORTLIST])], service: TheService
) -> JsonResponse:
    """Scores and predicted ratings of the named items, in the order asked."""
    return JsonResponse(await service.handle(RequestHandler.predict, request, slow=bool(request.model)))


@router.get("/similar", response_model=responses.SimilarItems)
async def similar(request: Annotated[requests.SimilarQuery, Query()], service: TheService) -> JsonResponse:
    """What goes with an item, in its own domain or in another."""
    return JsonResponse(
        await service.handle(RequestHandler.similar, request, slow=bool(request.model or pool_size(request)))
    )


@router.post("/similar", response_model=responses.BasketItems)
async def similar_to_basket(
    request: Annotated[requests.SimilarBody, Body(examples=[_BASKET])], service: TheService
) -> JsonResponse:
    """What goes with a basket of items from any domains, without the basket and what the `user` has."""
    return JsonResponse(
        await service.handle(RequestHandler.basket, request, slow=bool(request.model or pool_size(request)))
    )


@router.get("/explain", response_model=responses.Explanation)
async def explain(request: Annotated[requests.ExplainQuery, Query()], service: TheService) -> JsonResponse:
    """Splits an item's score among the user's ratings, exactly, with the highest contribution first."""
    return JsonResponse(await service.handle(RequestHandler.explain, request, slow=True))


@router.post("/explain", response_model=responses.Explanation)
async def explain_from_ratings(
    request: Annotated[requests.ExplainBody, Body(examples=[_WHY])], service: TheService
) -> JsonResponse:
    """As `GET /explain`, with room for ratings that are not to be stored."""
    return JsonResponse(await service.handle(RequestHandler.explain, request, slow=True))
