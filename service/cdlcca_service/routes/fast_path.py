"""Answers the busiest routes directly, since FastAPI takes longer to read a query than we do to answer it."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from urllib.parse import unquote_plus

from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from cdlcca_service.fields import Form
from cdlcca_service.recommending import requests
from cdlcca_service.routes import recommend
from cdlcca_service.service import Service
from cdlcca_service.web.query import read_query
from cdlcca_service.web.replies import JsonResponse
from cdlcca_store import InvalidError
from cdlcca_store.ids import clean_id

_USER = re.compile(rb"(?:^|&)user=([^&]*)")
_ROUTES: dict[str, tuple[type[Form], Callable[[Any, Service], Awaitable[JsonResponse]]]] = {
    "/similar": (requests.SimilarQuery, recommend.similar),
    "/explain": (requests.ExplainQuery, recommend.explain),
}


@dataclass
class FastPath:
    """Has the `service` answer a valid `GET` of /recommend, /similar or /explain. The `app` gets the rest."""

    app: ASGIApp
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers the request in `scope`, or passes it on."""
        answer = None
        if scope.get("method") == "GET":
            # FastAPI explains what is wrong with a query.
            with suppress(InvalidError, UnicodeDecodeError, ValidationError):
                answer = self._answerer(scope["path"], scope["query_string"])
        app = await answer() if answer else self.app
        await app(scope, receive, send)

    def _answerer(self, path: str, query: bytes) -> Callable[[], Awaitable[JsonResponse]] | None:
        if path == "/recommend" and (found := _USER.search(query)):
            kind = query[: found.start(1)] + b"anyone" + query[found.end(1) :]
            user = clean_id(unquote_plus(found[1].decode("ascii"), errors="strict"))
            return partial(self._list, kind, (_validated(kind), user))
        if path in _ROUTES:
            form, route = _ROUTES[path]
            return partial(route, form.model_validate(read_query(query, form)), self.service)
        return None

    async def _list(self, kind: bytes, asking: requests.Asking) -> JsonResponse:
        return JsonResponse(await self.service.batcher.submit(kind, asking))


@lru_cache(64)
def _validated(kind: bytes) -> requests.RecommendQuery:
    """A site sends the same few queries for all its users, so each is validated once."""
    return requests.RecommendQuery.model_validate(read_query(kind, requests.RecommendQuery))
