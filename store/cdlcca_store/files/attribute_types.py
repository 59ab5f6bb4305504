"""Tells from a column's cells whether an attribute is text, a number, a flag or a list, and spells values."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.attributes import NUMBER, Attribute, as_text
from cdlcca_store.errors import quoted
from cdlcca_store.files import numbers
from cdlcca_store.files.cells import NO_VALUE
from cdlcca_store.files.lists import LIST, escape_bars, join_list, split_list, unescape_bars

# These include the words that Excel writes for TRUE and FALSE in its commonest languages.
TRUE_WORDS = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина")
FALSE_WORDS = ("false", "falsch", "faux", "falso", "onwaar", "ложь")

_MISSING = sorted(NO_VALUE | {"nan", "-", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"})
_FLAG = f"(?i:{'|'.join(TRUE_WORDS + FALSE_WORDS)})"
_COULD_BE_TYPED = re.compile(
    rf"'*(?:(?:[^\w']|[A-Z]{{3}})*\d(?:[\W\deE]|[A-Z]{{3}})*|{_FLAG}|\[.*\])", re.DOTALL
)


class AttributeType(NamedTuple):
    """How the cells of one column are read."""

    name: str
    parse: Callable[[str], Attribute | None]
    note: str = ""
    """What the user should know of how it was decided."""

    def __str__(self) -> str:
        return f"{self.name}, {self.note}" if self.note else self.name


def meaningful(cells: pa.Array) -> pa.Array:
    """Returns those `cells` that are not a way of writing "no value"."""
    return cells.filter(pc.invert(pc.is_in(pc.utf8_lower(cells), pa.array(_MISSING))))


def type_of(cells: pa.Array, usual_mark: numbers.DecimalMark = ".") -> AttributeType:
    """Returns the type of a column. It is text unless every cell reads as another.

    Args:
        cells: The column's distinct cells.
        usual_mark: The decimal mark to take where they fit both, as `1,250` and `1.250` do.
    """
    cells = meaningful(cells)
    if pc.any(pc.match_substring_regex(cells, LIST)).as_py():
        return AttributeType("a list", split_list)
    if numbers.all_match(cells, _FLAG):
        return AttributeType(
            "true or false", {cell: cell.lower() in TRUE_WORDS for cell in cells.to_pylist()}.get
        )
    if marks := numbers.decimal_marks(bare := numbers.bare(cells)):
        mark = usual_mark if usual_mark in marks else marks[0]
        pairs = zip(cells.to_pylist(), bare.to_pylist(), strict=True)
        values = {cell: numbers.to_number(digits, mark) for cell, digits in pairs}
        odd = cells.filter(pc.invert(pc.match_substring_regex(cells, r"^-?\d*(\.(\d\d?|\d{4,}))?$")))[
            :1
        ].to_pylist()
        return AttributeType(
            "a number",
            values.get,
            "".join(f"with {quoted(each)} read as {values[each]:.15g}" for each in odd),
        )
    if pc.any(is_number := pc.match_substring_regex(cells, f"^{NUMBER}$")).as_py():
        other = quoted(cells.filter(pc.invert(is_number))[0].as_py())
        return AttributeType("text", _text, f"since it has {other} among its numbers")
    return AttributeType("text", _text)


def spell(value: Attribute, *, is_marked: bool) -> str:
    """Returns a cell that reads back as the `value`.

    Args:
        value: An attribute's value.
        is_marked: Whether its column would be taken for another type. Text that looks like a number then
            gets an apostrophe, as in a spreadsheet, and a list of one gets a `|`.
    """
    if isinstance(value, str):
        needs_mark = (is_marked or value.startswith(("'", "["))) and _COULD_BE_TYPED.fullmatch(value)
        return "'" * bool(needs_mark) + escape_bars(value)
    if isinstance(value, int | float):
        return as_text(value)
    cell = join_list(value)
    return cell + "|" * (len(value) == 1 and (is_marked or cell.startswith("[")))


def _text(cell: str) -> str:
    return unescape_bars(cell[1:] if cell.startswith("'") and _COULD_BE_TYPED.fullmatch(cell) else cell)
