"""What every request passes through: its key and size are checked, and its outcome is logged and counted."""

import os
import re
import time
import traceback
from collections.abc import Set

import structlog
from fastapi import Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cdlcca_service import metrics
from cdlcca_service.web.access import Access
from cdlcca_service.web.problems import from_store_error, problem
from cdlcca_store import StoreError

MAX_BODY = 8 * 2**20

_TOO_LARGE = "The body is larger than 8 MB: send it in parts."
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_log = structlog.get_logger()


class EdgeMiddleware:
    """Checks each request's key and size, turns errors into responses, and logs and counts the outcome.

    It is plain ASGI, because the framework's middleware alone takes longer than a recommendation. It wraps
    `app`, and `paths` are the routes that logs and metrics may name.
    """

    def __init__(self, app: ASGIApp, access: Access, paths: Set[str]) -> None:
        self._app, self._access, self._paths = app, access, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses the request in `scope` or passes it on, and records how it was answered."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, headers, status = time.perf_counter(), dict(scope["headers"]), 0
        request_id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = os.urandom(8).hex().encode()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            app = self._refusal(scope["path"], headers) or self._app
            await app(scope, _limited(receive), send_with_id)
        except Exception as error:
            reply = _explained(error, request_id.decode())
            if not status:
                await reply(scope, receive, send_with_id)
        self._record(scope, request_id.decode(), status, time.perf_counter() - began)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> Response | None:
        refusal = self._access.refusal(path, headers.get(b"authorization", b""))
        if refusal is None and int(headers.get(b"content-length", 0)) > MAX_BODY:
            return problem(413, _TOO_LARGE)
        return refusal

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float) -> None:
        # Only our own words: a query holds user ids, and an unknown path may hold anything.
        route = (
            scope["path"] if scope["path"] in self._paths else getattr(scope.get("route"), "path", "other")
        )
        method, milliseconds = scope["method"], round(seconds * 1000, 2)
        metrics.count_request(method, route, status, seconds)
        _log.info(
            "request", request_id=request_id, method=method, route=route, status=status, ms=milliseconds
        )


def _limited(receive: Receive) -> Receive:
    """For a body that is sent in chunks, with no length ahead of it."""
    room = MAX_BODY

    async def receive_within_limit() -> Message:
        nonlocal room
        message = await receive()
        room -= len(message.get("body", b""))
        if room < 0:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_within_limit


def _explained(error: Exception, request_id: str) -> Response:
    if isinstance(error, StoreError):
        return from_store_error(error)
    # The exception's text may quote a user id, so only its kind and place are logged.
    stack = "".join(traceback.format_tb(error.__traceback__))
    _log.error("bug", request_id=request_id, kind=type(error).__name__, stack=stack)
    return problem(500, f"The service has a bug. Its log tells more, under the request id {request_id}.")
