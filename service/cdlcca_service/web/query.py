"""Reads a query string strictly. The framework would guess at a repeated name or a broken id."""

from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request

from cdlcca_store import InvalidError
from cdlcca_store.errors import quoted

REPEATABLE = frozenset({"exclude", "category", "candidates", "source"})


def read_query(query: bytes) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query.decode("ascii"), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidError("The query is not percent-encoded UTF-8.") from None
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in REPEATABLE:
            fields.setdefault(name, []).append(value)
        elif name in fields:
            raise InvalidError(f"The parameter {quoted(name)} is given more than once.")
        else:
            fields[name] = value
    return fields


async def check_query(request: Request) -> None:
    """A route's form refuses unknown parameters; this does so for the routes that have none."""
    fields = read_query(request.scope["query_string"])
    if fields and not request.scope["route"].dependant.query_params:
        raise InvalidError(f"The parameter {quoted(min(fields))} is not one that this route takes.")
