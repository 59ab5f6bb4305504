"""Reads a query string strictly. The framework would guess at a repeated name or a broken id."""

from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel

from cdlcca_models.recommending.options import list_fields
from cdlcca_service.fields import Form
from cdlcca_store import InvalidError
from cdlcca_store.errors import quoted


def read_query(query: bytes, form: type[BaseModel]) -> dict[str, Any]:
    """Returns the parameters in a `query`, by name.

    Only those that are lists in the route's `form` may repeat.
    """
    try:
        pairs = parse_qsl(query.decode("ascii"), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidError("The query is not percent-encoded UTF-8.") from None
    fields: dict[str, Any] = {}
    repeatable = list_fields(form)
    for name, value in pairs:
        if name in repeatable:
            fields.setdefault(name, []).append(value)
        elif name in fields and name in form.model_fields:  # an unknown name has a refusal of its own
            raise InvalidError(f"The parameter {quoted(name)} is given more than once.")
        else:
            fields[name] = value
    return fields


async def check_query(request: Request) -> None:
    """Refuses a `request` with a repeated parameter, or with any parameter if its route takes none."""
    forms = [each.field_info.annotation for each in request.scope["route"].dependant.query_params]
    fields = read_query(request.scope["query_string"], forms[0] if forms else Form)
    if fields and not forms:
        raise InvalidError(f"The parameter {quoted(min(fields))} is not one that this route takes.")
