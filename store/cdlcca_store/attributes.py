"""An item's attributes: named values such as its brand, price or regions, which rules can ask about."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.ids import check_text, clean_id

Attribute: TypeAlias = str | bool | int | float | Sequence[str]

MAX_ATTRIBUTES = 200
MAX_ATTRIBUTE_LENGTH = 4000
FIELD_NAMES = ("item", "title", "categories", "hidden", "description")
"""An item's own fields. They share a file's header with the attributes, which so cannot take these names."""
NUMBER = r"-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-][0-9]{1,3})?"
"""Text that reads as a number. A leading zero or plus, or more digits than a float holds, make it a code."""

_NUMBER = re.compile(NUMBER)
_EXACT_BELOW = 10**15


def check_attributes(given: Mapping[str, Attribute | None]) -> dict[str, Attribute | None]:
    """Returns the `given` changes to an item's attributes as they are stored, where None removes one."""
    checked = {check_name(name): check_value(name, value) for name, value in given.items()}
    if len({name.casefold() for name in checked}) < len(given):
        raise InvalidError("Two attributes have the same name. Letter case does not tell names apart.")
    return checked


def check_name(name: str) -> str:
    """Returns an attribute's `name` as it is stored."""
    name = clean_id(name, "attribute's name")
    if name.casefold() in FIELD_NAMES:
        raise InvalidError(f"{quoted(name)} is a field of the item itself, so it cannot name an attribute.")
    return name


def check_value(name: str, value: object) -> Attribute | None:
    """Returns the `value` of the attribute `name` as it is stored.

    Empty text and an empty list become None.
    """
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return check_text(value.strip(), f"attribute {quoted(name)}", MAX_ATTRIBUTE_LENGTH) or None
    if isinstance(value, int | float):
        if not abs(value) < _EXACT_BELOW:
            raise InvalidError(
                f"The attribute {quoted(name)} is no number of up to 15 digits. Give it as text."
            )
        return int(value) if value == int(value) else value
    if isinstance(value, list | tuple) and all(isinstance(each, str | int | float) for each in value):
        entries = list(dict.fromkeys(filter(None, (as_text(each).strip() for each in value))))
        check_text("|".join(entries), f"attribute {quoted(name)}", MAX_ATTRIBUTE_LENGTH)
        return entries or None
    raise InvalidError(
        f"The attribute {quoted(name)} must be text, a number, true or false, or a list of text."
    )


def merge_attributes(
    stored: Mapping[str, Attribute], changes: Mapping[str, Attribute | None]
) -> dict[str, Attribute]:
    """Returns the `stored` attributes after some checked `changes`, whose names match in any letter case."""
    by_name = {name.casefold(): (name, value) for name, value in (*stored.items(), *changes.items())}
    merged = {name: value for name, value in by_name.values() if value is not None}
    check_attribute_count(len(merged))
    return merged


def check_attribute_count(count: int, advice: str = "") -> None:
    """Refuses an item of `count` attributes if that is past the limit, with any `advice` added."""
    if count > MAX_ATTRIBUTES:
        raise InvalidError(
            f"An item would have {count:,} attributes, and the limit is {MAX_ATTRIBUTES}.{advice}"
        )


def as_text(value: str | bool | float) -> str:
    """Returns one `value` as a file or a rule spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def text_values(attributes: Mapping[str, Attribute]) -> list[str]:
    """Returns the values among the `attributes` that say in words what an item is, as its
    stock or price do not.
    """
    entries = (entry for value in attributes.values() for entry in _entries(value))
    return [entry for entry in entries if isinstance(entry, str) and not _NUMBER.fullmatch(entry)]


def _entries(value: Attribute) -> Sequence[str | bool | float]:
    return [value] if isinstance(value, (str, int, float)) else value
