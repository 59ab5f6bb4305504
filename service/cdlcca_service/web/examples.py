"""Fills in the forms of /docs with values that work on the demo. The bodies' examples are with the routes."""

from typing import Any

_TARGET = {"target": "music"}
# The routes that delete name only what the examples of other routes have made.
_PARAMETERS: dict[tuple[str, str], dict[str, object]] = {
    ("get", "/recommend"): {"user": "user-1", "target": ["music"]},
    ("get", "/similar"): {"domain": "book", "item": "book-1", **_TARGET},
    ("get", "/explain"): {"user": "user-1", "item": "music-1", **_TARGET},
    ("get", "/ratings"): {"user": "user-1"},
    ("delete", "/ratings"): {"user": "example-user", "domain": "book", "item": "book-1"},
    ("delete", "/users"): {"user": "example-user"},
    ("put", "/admin/domains/{name}"): {"name": "wine"},
    ("get", "/items"): {"domain": "music", "search": "noir"},
    ("delete", "/admin/items"): {"domain": "music", "item": ["example-item"]},
    **{(method, "/admin/experiments/{target}"): {**_TARGET} for method in ("put", "get", "delete")},
}


def add_examples(document: dict[str, Any]) -> None:
    """Gives the parameters in an OpenAPI `document` the `example` that Swagger UI starts a form with."""
    for (method, path), examples in _PARAMETERS.items():
        parameters = {each["name"]: each for each in document["paths"][path][method]["parameters"]}
        for name, example in examples.items():
            parameters[name]["example"] = example
