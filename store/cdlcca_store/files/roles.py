"""What a column can be for, and the names that it goes by in people's files."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Role:
    """What a column holds, such as the user or the rating, and the header names that it is known by."""

    name: str
    aliases: tuple[str, ...]
    """In `plain` spelling. Where a file has several, the earliest here wins."""
    is_id: bool = False
    """Ids are what a row cannot do without."""
    is_numeric: bool = False
    """Its cells hold digits, so a word in its place gives away a header."""
    is_list: bool = False
    is_attribute: bool = False
    """It is named after its column, in a table of items."""


RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?\s*$")


def plain(name: str) -> str:
    """Returns a column's name without case, spacing, punctuation or RecBole's type."""
    return re.sub(r"[\W_]+", "", RECBOLE_TYPE.sub("", name.casefold()))


def _words(text: str, *endings: str) -> tuple[str, ...]:
    return tuple(word + ending for ending in endings or [""] for word in text.split())


_PEOPLE = "user reviewer customer member visitor client reader listener player person profile account"
_THINGS = "item product movie book track song album game video film anime recipe business article app artist"

USER = Role(
    "user",
    (
        *_words(_PEOPLE, "id", ""),
        *_words("uid username reviewername"),
        *_words("shopper buyer subscriber", "id", ""),
        *_words("customer member", "no", "number"),
        *_words("steamid profilename"),
    ),
    is_id=True,
)
_ITEM_IDS = (
    # Amazon's parent_asin is the product, and its asin one colour or size of it.
    _words("itemid item parentasin")
    + _words(_THINGS, "id")
    + _words("asin isbn isbn13 sku iid")
    + _words(_THINGS)
)
_MORE_ITEM_IDS = (
    _words("stock item product article", "code", "no", "number")
    + _words("sku joke show series episode beer wine course hotel restaurant place imdb tmdb", "id")
    + _words("joke const tconst letterboxduri")
)
ITEM = Role(
    "item",
    _ITEM_IDS + _MORE_ITEM_IDS + _words(_THINGS, "title", "name") + _words("title titlename"),
    is_id=True,
)
RATING = Role(
    "rating",
    _words("rating overall stars starrating userrating myrating")
    + _words(_THINGS + " review", "rating")
    + _words("ratings ratingvalue eventvalue score reviewscore star rate yourrating myscore userscore"),
    is_numeric=True,
)
TIMESTAMP = Role(
    "timestamp",
    _words("timestamp unixreviewtime unixtimestamp unixtime timestampms epoch ts datetime ratedat")
    + _words("rating review event", "timestamp", "date", "time")
    + _words("daterated date dateupdated updatedat dateadded createdat created time purchasedate orderdate")
    + _words("invoice transaction purchase order", "timestamp", "datetime", "date", "time")
    + _words("ordered purchased watched played viewed", "at", "date"),
    is_numeric=True,
)
RATING_ROLES = (USER, ITEM, RATING, TIMESTAMP)

EVENT = Role(
    "event", ("event", *_words("event action behavior behaviour interaction activity", "type", "name", ""))
)
DOMAIN = Role("domain", _words("domain department dept"))
EVENT_ROLES = (USER, ITEM, EVENT, TIMESTAMP, DOMAIN, RATING)

ITEM_ID = Role("item", (*_ITEM_IDS, "id", *_MORE_ITEM_IDS), is_id=True)
TITLE = Role("title", _words("title name") + _words(_THINGS, "title", "name"))
CATEGORIES = Role(
    "categories", _words("categories category genres genre tags class maincategory"), is_list=True
)
HIDDEN = Role("hidden", _words("hidden ishidden hide"))
DESCRIPTION = Role(
    "description",
    _words("description desc")
    + _words(_THINGS + " long short", "description")
    + _words("summary overview synopsis plot"),
)
ITEM_ROLES = (ITEM_ID, TITLE, CATEGORIES, HIDDEN, DESCRIPTION)
