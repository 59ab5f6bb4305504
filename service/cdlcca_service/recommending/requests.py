"""What can be asked. The docstrings are what /docs shows."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from cdlcca_models.recommending import ListOptions
from cdlcca_models.recommending.reranking import pool_size
from cdlcca_service.fields import Count, DomainName, Form, ItemId, Many, Number, Offset, UserId

Target = Annotated[DomainName, Field(description="The domain to recommend in.", examples=["music"])]
Sources = Annotated[
    Many[DomainName],
    Field(description="Use only these domains' ratings. The target's own count as a source."),
]


class DomainItem(Form):
    domain: DomainName
    item: ItemId


class GivenRating(DomainItem):
    rating: Number | None = None
    """Null means "seen, not rated"."""


class _Asking(Form):
    model: str | None = None
    """Answers from this kept model of the target, in place of the active one."""

    @property
    def is_slow(self) -> bool:
        """Whether it may load a model or re-rank, which would hold up the event loop."""
        return bool(self.model or (isinstance(self, ListOptions) and pool_size(self)))


class Listing(ListOptions[Many[ItemId]]):
    k: Count = 10
    """How many items to return."""
    offset: Offset = 0
    """How many of the best items to pass over, for paging."""


class AboutStoredUser(_Asking):
    user: UserId
    target: Target
    source: Sources = Field(default_factory=list)
    ratings: ClassVar[Sequence[GivenRating]] = ()  # a query has no room for any


class AboutAnyUser(_Asking):
    user: UserId | None = None
    target: Target
    source: Sources = Field(default_factory=list)
    ratings: Many[GivenRating] = Field(default_factory=list)
    """Laid over the user's stored ratings, for this call only."""

    @model_validator(mode="after")
    def _about_someone(self) -> Self:
        if self.user is None and "ratings" not in self.model_fields_set:
            raise ValueError("it needs a user, or ratings, or both")
        return self


AboutUser = AboutStoredUser | AboutAnyUser


class _Recommending(Listing):
    personal: bool = True
    """False gives the popular list."""


class RecommendQuery(_Recommending, AboutStoredUser):
    pass


class RecommendBody(_Recommending, AboutAnyUser):
    pass


class PredictBody(AboutAnyUser):
    items: Many[ItemId]


class _Similar(Listing, _Asking):
    target: Target | None = None
    """The domain to look in; by default, that of the items."""
    user: UserId | None = None
    """Leaves out what this user has."""


class SimilarQuery(_Similar):
    domain: DomainName
    """The item's domain."""
    item: ItemId


class SimilarBody(_Similar):
    items: Many[DomainItem]
    """The basket. Items that are not known change nothing."""

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if self.target is None and len({each.domain for each in self.items}) != 1:
            raise ValueError("it needs a target, unless all its items are of one domain")
        return self


class ExplainQuery(AboutStoredUser):
    item: ItemId
    """An item of the target."""


class ExplainBody(AboutAnyUser):
    item: ItemId
    """An item of the target."""
