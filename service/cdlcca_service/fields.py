"""The values that requests are made of, with their limits."""

from datetime import datetime
from functools import partial
from typing import Annotated, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
)

from cdlcca_models.recommending.options import not_a_truth_value
from cdlcca_store.ids import DOMAIN_NAME, MAX_ID_LENGTH, clean_id
from cdlcca_store.items import MAX_TITLE_LENGTH
from cdlcca_store.times import parse_time

MAX_ENTRIES = 10_000
MAX_PAGE = 1_000

T = TypeVar("T")

_ID_SCHEMA = WithJsonSchema({"type": "string", "minLength": 1, "maxLength": MAX_ID_LENGTH})


class Form(BaseModel):
    """A query or a body. A name that it does not have is refused, so that a typo is seen."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


def _searchable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text.strip()


UserId = Annotated[str, PlainValidator(partial(clean_id, what="user id")), _ID_SCHEMA]
ItemId = Annotated[str, PlainValidator(partial(clean_id, what="item id")), _ID_SCHEMA]
EventName = Annotated[str, PlainValidator(partial(clean_id, what="event's name")), _ID_SCHEMA]
Category = Annotated[str, PlainValidator(partial(clean_id, what="category")), _ID_SCHEMA]
# Any other text is no domain's name, and so is answered with the names that there are.
DomainName = Annotated[str, Field(json_schema_extra={"pattern": f"^{DOMAIN_NAME.pattern}$"})]
Search = Annotated[str, Field(max_length=MAX_TITLE_LENGTH), AfterValidator(_searchable)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]
Count = Annotated[int, Field(ge=1, le=MAX_PAGE), BeforeValidator(not_a_truth_value)]
Offset = Annotated[int, Field(ge=0, le=MAX_PAGE), BeforeValidator(not_a_truth_value)]
Timestamp = Annotated[datetime, PlainValidator(parse_time, json_schema_input_type=str | float)]
Many = Annotated[list[T], Field(max_length=MAX_ENTRIES, fail_fast=True)]
