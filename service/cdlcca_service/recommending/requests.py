"""The queries and bodies of the routes that recommend. Their docstrings are what /docs shows."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Generic, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from cdlcca_models.recommending import ListOptions, Options
from cdlcca_models.recommending.options import Ids
from cdlcca_service.fields import (
    Count,
    DomainName,
    EventName,
    Form,
    ItemId,
    Many,
    Number,
    Offset,
    Timestamp,
    UserId,
)
from cdlcca_store.ids import clean_id

_MOST_TARGETS = 100

TargetName = Annotated[DomainName, Field(description="The domain to recommend in.", examples=["music"])]
Sources = Annotated[
    Many[DomainName],
    Field(description="Use only these domains' ratings. The target's own count as a source."),
]
_Several = Annotated[
    list[str],
    Field(max_length=_MOST_TARGETS),
    BeforeValidator(lambda names: names if isinstance(names, list) else [names], str | list[str]),
    AfterValidator(lambda names: list(dict.fromkeys(names))),
]


class DomainItem(Form):
    """An item, with the domain that it is in."""

    domain: DomainName
    item: ItemId


def _item_anywhere(given: object) -> str | DomainItem:
    return DomainItem.model_validate(given) if isinstance(given, dict) else clean_id(given, "item id")


_AnyItem = Annotated[
    str | DomainItem, PlainValidator(_item_anywhere, json_schema_input_type=str | DomainItem)
]


class GivenRating(DomainItem):
    """A rating or an event that counts for this request alone, and is not stored."""

    rating: Number | None = None
    """Null means "seen, not rated"."""
    event: EventName | None = None
    """One of the domain's events."""
    timestamp: Timestamp | None = None
    """ISO 8601, or Unix seconds or milliseconds; by default, now."""


class _Listing(ListOptions[Ids], Generic[Ids], use_attribute_docstrings=True):
    k: Count = 10
    """How many items to return."""
    offset: Offset = 0
    """How many of the best items to pass over, for paging."""


class AboutStoredUser(Form):
    """Names a user whose stored ratings are to be used."""

    user: UserId
    source: Sources = Field(default_factory=list)
    ratings: ClassVar[Sequence[GivenRating]] = ()  # a query has no room for any


class AboutAnyUser(Form):
    """Names a stored user, or gives ratings, or does both."""

    user: UserId | None = None
    source: Sources = Field(default_factory=list)
    ratings: Many[GivenRating] = Field(default_factory=list)
    """Laid over the user's stored ratings, for this call only."""

    @model_validator(mode="after")
    def _about_someone(self) -> Self:
        if self.user is None and "ratings" not in self.model_fields_set:
            raise ValueError("it needs a user, or ratings, or both")
        return self


AboutUser = AboutStoredUser | AboutAnyUser


class _Recommending(_Listing[Ids], Generic[Ids]):
    target: _Several = Field(min_length=1, examples=[["music"]])
    """The domain to recommend in. With several, one list mixes them."""
    model: _Several = Field(default_factory=list)
    """Answers from this kept model in its target, in place of the active one."""
    personal: bool = True
    """False gives the popular list, as the control of an A/B test."""


class RecommendQuery(_Recommending[Many[ItemId]], AboutStoredUser):
    """Asks for a stored user's top items."""

    def options(self, target: str, check_domain: Callable[[str], object]) -> Options:
        """Returns the options as they apply in a `target`.

        A query names no item's domain, so they are the same.
        """
        return self


class RecommendBody(_Recommending[Many[_AnyItem]], AboutAnyUser):
    """Asks for the top items for a stored user, for some given ratings, or for both."""

    def options(self, target: str, check_domain: Callable[[str], object]) -> Options:
        """Returns the options as they apply in a `target`.

        `check_domain` raises for a domain that does not exist.
        """
        fields: dict[str, Any] = {name: getattr(self, name) for name in Options.model_fields}
        for name in ("exclude", "candidates"):
            for domain in {each.domain for each in fields[name] or () if isinstance(each, DomainItem)}:
                check_domain(domain)
            fields[name] = fields[name] and [
                each if isinstance(each, str) else each.item
                for each in fields[name]
                if isinstance(each, str) or each.domain == target
            ]
        return Options.model_construct(**fields)


Asking = tuple[RecommendQuery | RecommendBody, str | None]
"""A request, and the user to answer it for in place of its own. So many users can share one request."""


class _FromOneModel(Form):
    model: str | None = None
    """Answers from this kept model of the target, in place of the active one."""


class PredictBody(AboutAnyUser, _FromOneModel):
    """Asks for one user's scores and predicted ratings of some items."""

    target: TargetName
    items: Many[ItemId]


class _Similar(_Listing[Many[ItemId]], _FromOneModel):
    target: TargetName | None = None
    """The domain to look in; by default, that of the items."""
    user: UserId | None = None
    """Leaves out what this user has."""


class SimilarQuery(_Similar):
    """Asks for the items that go with one item."""

    domain: DomainName
    """The item's domain."""
    item: ItemId


class SimilarBody(_Similar):
    """Asks for the items that go with a basket."""

    items: Many[DomainItem]
    """The basket. Items that are not known change nothing."""

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if self.target is None and len({each.domain for each in self.items}) != 1:
            raise ValueError("it needs a target, unless all its items are of one domain")
        return self


class _Explaining(_FromOneModel):
    target: TargetName
    item: ItemId
    """An item of the target."""


class ExplainQuery(AboutStoredUser, _Explaining):
    """Asks why an item has the score that it has for a stored user."""


class ExplainBody(AboutAnyUser, _Explaining):
    """Asks why an item has its score for a stored user, for some given ratings, or for both."""
