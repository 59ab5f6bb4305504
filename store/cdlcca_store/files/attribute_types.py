"""Tells from a column's cells whether an attribute is text, a number, a flag or a list, and spells values."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.attributes import NUMBER, Attribute, as_text
from cdlcca_store.errors import quoted
from cdlcca_store.files.cells import NO_VALUE
from cdlcca_store.files.lists import LIST, escape_bars, join_list, split_list, unescape_bars

# These include the words that Excel writes for TRUE and FALSE in its commonest languages.
TRUE_WORDS = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина")
FALSE_WORDS = ("false", "falsch", "faux", "falso", "onwaar", "ложь")

_MISSING = NO_VALUE | {"nan", "#n/a", "-"}
_FLAG = f"(?i:{'|'.join(TRUE_WORDS + FALSE_WORDS)})"
_WITH_POINT = rf"{NUMBER}|-?[1-9][0-9]{{0,2}}(?:,[0-9]{{3}}){{1,4}}(?:\.[0-9]+)?"
_WITH_COMMA = r"-?(?:0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(?:[. \xa0][0-9]{3}){1,4})(?:,[0-9]+)?"
_NOT_TEXT = re.compile(rf"'*(?:{_WITH_POINT}|{_WITH_COMMA}|{_FLAG}|\[.*\])", re.DOTALL)


class AttributeType(NamedTuple):
    """How the cells of one column are read."""

    name: str
    """The type in words, for the user to check."""
    parse: Callable[[str], Attribute | None]


def type_of(cells: pa.Array) -> AttributeType:
    """The type of a column with these distinct `cells`. It is text unless every cell reads as another."""
    filled = cells.filter(pc.invert(pc.is_in(pc.utf8_lower(cells), pa.array(sorted(_MISSING)))))

    def fits(pattern: str) -> pa.Array:
        return pc.match_substring_regex(filled, f"^(?:{pattern})$")

    def all_fit(pattern: str) -> bool:
        return bool(pc.all(fits(pattern)).as_py())

    if pc.any(pc.match_substring_regex(filled, LIST)).as_py():
        return AttributeType("a list", split_list)
    if all_fit(_FLAG):
        return AttributeType("true or false", _unless_missing(lambda cell: cell.lower() in TRUE_WORDS))
    with_point, with_comma = all_fit(_WITH_POINT), all_fit(_WITH_COMMA)
    if all_fit(NUMBER) or (with_point and not with_comma):
        return AttributeType("a number", _unless_missing(lambda cell: float(cell.replace(",", ""))))
    if with_comma and not with_point:
        marks = str.maketrans(",", ".", ". \xa0")
        return AttributeType("a number", _unless_missing(lambda cell: float(cell.translate(marks))))
    if with_comma:
        unclear = quoted(filled.filter(pc.invert(fits(NUMBER)))[0].as_py())
        return AttributeType(f"text, since {unclear} could have decimals or thousands", _text)
    if pc.any(is_number := fits(NUMBER)).as_py():
        other = quoted(filled.filter(pc.invert(is_number))[0].as_py())
        return AttributeType(f"text, since it has {other} among its numbers", _text)
    return AttributeType("text", _text)


def spell(value: Attribute, *, is_marked: bool) -> str:
    """A cell that reads back as the `value`.

    Args:
        value: An attribute's value.
        is_marked: Whether its column would be taken for another type. Text that looks like a number then
            gets an apostrophe, as in a spreadsheet, and a list of one gets a `|`.
    """
    if isinstance(value, str):
        needs_mark = (is_marked or value.startswith(("'", "["))) and _NOT_TEXT.fullmatch(value)
        return "'" * bool(needs_mark) + escape_bars(value)
    if isinstance(value, int | float):
        return as_text(value)
    cell = join_list(value)
    return cell + "|" * (len(value) == 1 and (is_marked or cell.startswith("[")))


def _text(cell: str) -> str:
    return unescape_bars(cell[1:] if cell.startswith("'") and _NOT_TEXT.fullmatch(cell) else cell)


def _unless_missing(parse: Callable[[str], Attribute]) -> Callable[[str], Attribute | None]:
    return lambda cell: None if cell.lower() in _MISSING else parse(cell)
