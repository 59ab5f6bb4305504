"""Recommending: lists, predictions, similar items and explanations."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from cdlcca_models.recommending.reranking import pool_size
from cdlcca_service.recommending import requests, responses
from cdlcca_service.recommending.handler import RequestHandler
from cdlcca_service.service import TheService
from cdlcca_service.web.replies import JsonResponse

router = APIRouter(tags=["Recommending"])

_VISITOR = {"target": "music", "ratings": [{"domain": "book", "item": "book-1", "rating": 5}], "k": 5}
_WHY = {"target": "music", "item": "music-1", "ratings": _VISITOR["ratings"]}
_BASKET = {
    "items": [{"domain": "book", "item": "book-1"}, {"domain": "music", "item": "music-9"}],
    "target": "music",
}
_SHORTLIST = {"user": "user-1", "target": "music", "items": ["music-1", "music-9"]}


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
