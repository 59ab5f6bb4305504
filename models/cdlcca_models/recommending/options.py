"""What can be asked of a list. A field that is declared here is taken by HTTP and by the estimator."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from cdlcca_models.recommending.rules import parse_max_per, parse_where

Ids = TypeVar("Ids")


def not_a_truth_value(value: object) -> object:
    """Returns the `value`, unless it is true or false, which Pydantic would take for a number."""
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


_Whole = Annotated[int, BeforeValidator(not_a_truth_value)]
_Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(not_a_truth_value)]
_Word = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=256),
    Field(coerce_numbers_to_str=True),
]
_MOST_RULES = 50


def _rule(parse: Callable[[str], object]) -> AfterValidator:
    return AfterValidator(lambda rule: parse(rule) and rule)


WhereRules = Annotated[
    list[Annotated[str, Field(max_length=10_000), _rule(parse_where)]],
    Field(max_length=_MOST_RULES, description="Only items that pass them all: `stock>0`, `region=EU|UK`."),
]
MaxPerRules = Annotated[
    list[Annotated[str, Field(max_length=300), _rule(parse_max_per)]],
    Field(max_length=_MOST_RULES, description="`brand:2` allows two items of a brand, counted across pages."),
]


class ListOptions(BaseModel, Generic[Ids]):
    """The page, the filters and the re-ranking. `Ids` is a list of item ids, as an interface checks them.

    A `Recommender` applies all but `include_seen`, which is for `Model.encode`.
    """

    # Descriptions are not docstrings here, because reading those from the source slows every command.
    model_config = ConfigDict(extra="forbid")

    k: _Whole = Field(default=10, ge=1, description="How many items to return.")
    offset: _Whole = Field(
        default=0, ge=0, description="How many of the best items to pass over, for paging."
    )
    exclude: Ids = Field(default_factory=list, description="Items to leave out.")  # type: ignore[assignment]
    category: list[_Word] = Field(
        default_factory=list,
        max_length=10_000,
        fail_fast=True,
        description="Only items in any of these categories, in any letter case.",
    )
    candidates: Ids | None = Field(default=None, description="Only these items.")
    where: WhereRules = Field(default_factory=list)
    max_per: MaxPerRules = Field(default_factory=list)
    min_rating: _Number | None = Field(
        default=None, description="Only items whose predicted rating is at least this."
    )
    include_seen: bool = Field(
        default=False, description="Leave out only what the user dislikes, and not all that they have had."
    )
    diversity: _Number = Field(
        default=0,
        ge=0,
        le=1,
        description="From 0 to 1: how far to prefer items that are unlike those above them.",
    )
    novelty: _Number = Field(
        default=0,
        ge=0,
        le=1,
        description="From 0 to 1: the share of the places that go to less popular items.",
    )

    def within(self, size: int) -> Self:
        """Returns the same options with a page that is no longer, and starts no later, than
        `size` items need.
        """
        return self.model_copy(update={"k": min(self.k, size), "offset": min(self.offset, size)})


Options = ListOptions[list[str]]


@cache
def list_fields(form: type[BaseModel]) -> frozenset[str]:
    """Returns the names of the fields of a `form` that take a list."""
    return frozenset(
        name
        for name, field in form.model_json_schema()["properties"].items()
        if any(choice.get("type") == "array" for choice in field.get("anyOf", [field]))
    )
