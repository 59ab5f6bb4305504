"""What can be said of an item, and the limits on it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from cdlcca_store.attributes import Attribute, check_attributes
from cdlcca_store.errors import InvalidError
from cdlcca_store.ids import check_text, clean_id

MAX_TITLE_LENGTH = 2000
MAX_DESCRIPTION_LENGTH = 50_000
MAX_CATEGORIES = 100


class ItemUpdate(TypedDict):
    """A change to one item. A field or an attribute that is left out keeps its value, and None removes it."""

    domain: str
    item: str
    title: NotRequired[str | None]
    categories: NotRequired[Sequence[str]]
    hidden: NotRequired[bool]
    description: NotRequired[str | None]
    attributes: NotRequired[Mapping[str, Attribute | None]]


@dataclass(frozen=True, slots=True)
class Item:
    """An item as it is stored. A removed one keeps only its code and name, and is hidden."""

    code: int
    name: str
    title: str | None = None
    categories: tuple[str, ...] = ()
    hidden: bool = False
    description: str | None = None
    attributes: dict[str, Attribute] = field(default_factory=dict)
    removed: bool = False


def check_update(change: ItemUpdate) -> ItemUpdate:
    """Returns the `change` as it is stored. Raises `InvalidError` if it breaks a rule."""
    checked = change.copy()
    checked["item"] = clean_id(change["item"], "item id")
    check_title(change.get("title") or "")
    check_description(change.get("description") or "")
    if "categories" in change:
        checked["categories"] = check_categories(change["categories"])
    if "attributes" in change:
        checked["attributes"] = check_attributes(change["attributes"])
    return checked


def check_title(title: str) -> str:
    """Returns the `title` if it can be stored."""
    return check_text(title, "title", MAX_TITLE_LENGTH)


def check_description(description: str) -> str:
    """Returns the `description` if it can be stored."""
    return check_text(description, "description", MAX_DESCRIPTION_LENGTH)


def check_categories(names: Iterable[str]) -> list[str]:
    """Returns the `names` of an item's categories as they are stored, each once."""
    categories = list(dict.fromkeys(clean_id(name, "category") for name in names))
    if len(categories) > MAX_CATEGORIES:
        raise InvalidError(f"An item can have at most {MAX_CATEGORIES} categories.")
    return categories
