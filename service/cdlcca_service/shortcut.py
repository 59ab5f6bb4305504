"""Takes `GET /recommend` straight to its route, past routing and dependencies that cost more than it does."""

from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from cdlcca_service.recommending.questions import RecommendQuery
from cdlcca_service.routes.recommend import recommend
from cdlcca_service.service import Service
from cdlcca_service.web.query import read_query


class Shortcut:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked = _valid_question(scope)
        app = await recommend(asked, self._service) if asked else self._app
        await app(scope, receive, send)


def _valid_question(scope: Scope) -> RecommendQuery | None:
    if scope.get("path") != "/recommend" or scope["method"] != "GET":
        return None
    try:
        return RecommendQuery.model_validate(read_query(scope["query_string"]))
    except ValidationError:
        return None  # the long way explains what is wrong
