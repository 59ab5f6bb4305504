"""The one shape of an error: an RFC 9457 problem, whose `detail` is a sentence that names the cause."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from cdlcca_store import ConflictError, InvalidError, NotFoundError, StoreError
from cdlcca_store.errors import quoted

MEDIA_TYPE = "application/problem+json"

_STATUSES = {NotFoundError: 404, ConflictError: 409, InvalidError: 422}
_UNPARSABLE = "The body is not valid JSON in UTF-8."


class Problem(BaseModel):
    """An error, as RFC 9457 has it. `detail` is a sentence that names the cause."""

    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(examples=["There is no domain 'musik'. The domains are book, music."])


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Returns an error response with this `status`, the sentence `detail`, and any `headers`."""
    detail = detail.encode(errors="backslashreplace").decode()  # it may quote broken Unicode
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return Response(orjson.dumps(body), status, headers, MEDIA_TYPE)


def from_store_error(error: StoreError) -> Response:
    """Returns the response for an `error` of the store: 404, 409 or 422 by its kind, and otherwise 503."""
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    return problem(503, str(error), {"Retry-After": "1"})


async def leave_to_middleware(request: Request, error: Exception) -> Response:
    """Raises the `error` again for the middleware. With no handler, FastAPI would answer 500 first."""
    raise error


async def on_http_error(request: Request, error: HTTPException) -> Response:
    """Returns the response for one of FastAPI's own refusals, `error`, with a sentence of ours."""
    if error.status_code == 400:
        return problem(422, _UNPARSABLE)
    sentences = {
        404: f"There is no route {quoted(request.scope['path'])}. /docs lists the routes.",
        405: f"This route does not take {request.method}. /docs lists the methods.",
    }
    headers = dict(error.headers or {})
    if "Allow" in headers and (route := request.scope.get("route")):
        # The framework names the methods of the first function that has this path, and not the others'.
        operations = request.app.openapi()["paths"].get(route.path, {})
        methods = {*headers["Allow"].split(", "), *map(str.upper, operations)}
        headers["Allow"] = ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))
    return problem(error.status_code, sentences.get(error.status_code, error.detail), headers)


async def on_invalid_request(request: Request, error: RequestValidationError) -> Response:
    """Returns a 422 that explains the first few faults in a `request`'s validation `error`."""
    # A misspelt name is both unknown and missing, and the misspelling is the cause.
    faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    sentences = [_sentence(fault) for fault in faults[:3]]
    if faults[0]["type"] == "extra_forbidden":
        lacking = [_sentence(fault) for fault in faults if fault["type"] == "missing"]
        sentences = [sentences[0], *lacking[:2], "/docs lists what the route takes."]
    return problem(422, " ".join(sentences))


def _sentence(fault: Mapping[str, Any]) -> str:
    where, *path = fault["loc"]
    if fault["type"] == "json_invalid":
        return _UNPARSABLE
    if isinstance(fault.get("input"), bytes):
        return "Send the body as JSON, with the header Content-Type: application/json."
    subject = f"The {'field' if where == 'body' else 'parameter'} {_name(path)}" if path else f"The {where}"
    if fault["type"] == "missing":
        return f"{subject} is missing."
    if fault["type"] == "extra_forbidden":
        return f"{subject} is not one that this route takes."
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{subject} is not valid: {reason[0].lower()}{reason[1:]}."


def _name(path: Sequence[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return quoted("".join(steps).removeprefix("."))
