"""What can be asked. The docstrings are what /docs shows."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from cdlcca_models.recommending import ListOptions
from cdlcca_service.fields import Count, DomainName, Form, ItemId, Many, Number, Offset, UserId

Target = Annotated[DomainName, Field(description="The domain to recommend in.", examples=["music"])]
Sources = Annotated[
    Many[DomainName],
    Field(description="Use only these domains' ratings. The target's own count as a source."),
]


class GivenRating(Form):
    domain: DomainName
    item: ItemId
    rating: Number | None = None
    """Null means "seen, not rated"."""


class Listing(ListOptions[Many[ItemId]]):
    k: Count = 10
    """How many items to return."""
    offset: Offset = 0
    """How many of the best items to pass over, for paging."""


class AboutStoredUser(Form):
    user: UserId
    target: Target
    source: Sources = Field(default_factory=list)
    ratings: ClassVar[Sequence[GivenRating]] = ()  # a query has no room for any


class AboutAnyUser(Form):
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
    """False gives the popular list, as the control of an A/B test."""


class RecommendQuery(_Recommending, AboutStoredUser):
    pass


class RecommendBody(_Recommending, AboutAnyUser):
    pass


class PredictBody(AboutAnyUser):
    items: Many[ItemId]


class SimilarQuery(Listing):
    domain: DomainName
    """The item's domain."""
    item: ItemId
    target: Target | None = None
    """The domain to look in; by default, the item's own."""


class ExplainQuery(AboutStoredUser):
    item: ItemId
    """An item of the target."""


class ExplainBody(AboutAnyUser):
    item: ItemId
    """An item of the target."""
