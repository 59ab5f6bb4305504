"""Recommending: lists, predictions, similar items and explanations."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from cdlcca_service.recommending import answers, questions
from cdlcca_service.recommending.advisor import Advisor
from cdlcca_service.service import TheService
from cdlcca_service.web.replies import Json

router = APIRouter(tags=["Recommending"])

_VISITOR = {"target": "music", "ratings": [{"domain": "book", "item": "b17", "rating": 5}], "k": 5}
_WHY = {"target": "music", "item": "m17", "ratings": _VISITOR["ratings"]}
_SHORTLIST = {"user": "ann", "target": "music", "items": ["m17", "m4"]}


@router.get("/recommend", response_model=answers.Recommendations)
async def recommend(asked: Annotated[questions.RecommendQuery, Query()], service: TheService) -> Json:
    """The exact top `k` items for a user, without those that they have rated and those that are hidden.

    A user with no useful ratings gets the popular list. Listed items that the model lacks come last.
    """
    return Json(await service.recommend(asked))


@router.post("/recommend", response_model=answers.Recommendations)
async def recommend_from_ratings(
    asked: Annotated[questions.RecommendBody, Body(examples=[_VISITOR])], service: TheService
) -> Json:
    """As `GET /recommend`, with room for long filters and for ratings that are not to be stored."""
    return Json(await service.ask(Advisor.recommend, asked))


@router.post("/predict", response_model=answers.Predictions)
async def predict(
    asked: Annotated[questions.PredictBody, Body(examples=[_SHORTLIST])], service: TheService
) -> Json:
    """Scores and predicted ratings of the named items, in the order asked."""
    return Json(await service.ask(Advisor.predict, asked))


@router.get("/similar", response_model=answers.SimilarItems)
async def similar(asked: Annotated[questions.SimilarQuery, Query()], service: TheService) -> Json:
    """What goes with an item, in its own domain or in another."""
    return Json(await service.ask(Advisor.similar, asked))


@router.get("/explain", response_model=answers.Explanation)
async def explain(asked: Annotated[questions.ExplainQuery, Query()], service: TheService) -> Json:
    """Splits an item's score among the user's ratings, exactly, with the highest contribution first."""
    return Json(await service.explain(questions.ExplainBody(**asked.model_dump())))


@router.post("/explain", response_model=answers.Explanation)
async def explain_from_ratings(
    asked: Annotated[questions.ExplainBody, Body(examples=[_WHY])], service: TheService
) -> Json:
    """As `GET /explain`, with room for ratings that are not to be stored."""
    return Json(await service.explain(asked))
