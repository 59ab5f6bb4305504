"""Finding, describing and removing items."""

from typing import Annotated, cast

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field, SkipValidation

from cdlcca_service.fields import Category, DomainName, Flag, Form, ItemId, Many
from cdlcca_service.routes.ratings import Stored
from cdlcca_service.searching.finder import ItemsQuery
from cdlcca_service.service import TheService
from cdlcca_store import ItemUpdate
from cdlcca_store.attributes import Attribute
from cdlcca_store.items.removing import remove_items

router = APIRouter(tags=["Domains and items"])

_ITEMS_EXAMPLE = {
    "items": [{"domain": "music", "item": "example-item", "title": "Low Tide", "categories": ["jazz"]}]
}


# The store checks the values, and names the attribute in its message.
AttributeValue = Annotated[Attribute | None, SkipValidation]


class ItemFields(Form):
    """What to set for one item. A field that is left out keeps its value."""

    domain: DomainName
    item: ItemId
    title: str | None = None
    categories: Many[Category] = Field(default_factory=list)
    hidden: Flag = False
    """A hidden item is in no list."""
    description: str | None = None
    attributes: dict[str, AttributeValue] = Field(default_factory=dict)
    """Those that are left out keep their values, and null removes one."""


class ItemUpdates(Form):
    """The items to describe."""

    items: Many[ItemFields]


class SomeItems(Form):
    """Names some items of one domain."""

    domain: DomainName
    item: Annotated[Many[ItemId], Field(min_length=1)]
    """Repeatable."""


class FoundItem(BaseModel):
    """An item, as its catalogue describes it."""

    item: str
    title: str | None
    categories: list[str]
    description: str | None
    attributes: dict[str, Attribute]


class FoundItems(BaseModel):
    """The items of one domain that a search found, best first."""

    domain: str
    items: list[FoundItem]


@router.get("/items")
async def find_items(request: Annotated[ItemsQuery, Query()], service: TheService) -> FoundItems:
    """Searches titles, ids and categories, best matches first, or lists popular items. None is hidden."""
    items = [
        FoundItem(
            item=item.name,
            title=item.title,
            categories=list(item.categories),
            description=item.description,
            attributes=item.attributes,
        )
        for item in await service.find_items(request)
    ]
    return FoundItems(domain=request.domain, items=items)


@router.post("/admin/items")
async def update_items(
    new: Annotated[ItemUpdates, Body(examples=[_ITEMS_EXAMPLE])], service: TheService
) -> Stored:
    """Sets the fields given and keeps the rest, for all of the items or none."""
    updates = (cast(ItemUpdate, item.model_dump(exclude_unset=True, warnings=False)) for item in new.items)
    return Stored(stored=await service.change(lambda: service.store.items.update(updates)))


@router.delete("/admin/items", status_code=204)
async def delete_items(request: Annotated[SomeItems, Query()], service: TheService) -> None:
    """Removes items for good, with everyone's ratings of them. Only describing one again brings it back."""
    await service.change(lambda: remove_items(service.store, request.domain, request.item))
