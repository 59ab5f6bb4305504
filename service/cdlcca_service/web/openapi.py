"""Adds to the OpenAPI document what the middleware gives every route: keys, and the shape of an error."""

from typing import Any

from cdlcca_service.web.access import ADMIN_PREFIX, OPEN_PATHS
from cdlcca_service.web.problems import MEDIA_TYPE, Problem

_MEANINGS = {
    401: "No valid key was sent.",
    403: "The route needs the admin key.",
    404: "There is no such domain, item, job or model.",
    409: "What is stored does not allow it, as when the target has no model yet.",
    413: "The body is over 8 MB.",
    414: "The URL is over 64 KB.",
    422: "A value is not valid, or a name is unknown.",
    503: "The database or a model is not available; try again.",
}
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}


def describe_middleware(document: dict[str, Any]) -> None:
    """Adds the keys and the error responses to every route of the OpenAPI `document`, in place."""
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    for path, operations in document["paths"].items():
        for operation in operations.values():
            for status in _errors(path, has_body="requestBody" in operation):
                operation["responses"][str(status)] = {"description": _MEANINGS[status], "content": _CONTENT}
            if path not in OPEN_PATHS:
                operation["security"] = [{"key": []}]


def _errors(path: str, has_body: bool) -> list[int]:
    if path in OPEN_PATHS:
        return [422, 503]
    conditional = {403: path.startswith(ADMIN_PREFIX), 413: has_body, 414: not has_body}
    return [status for status in _MEANINGS if conditional.get(status, True)]
