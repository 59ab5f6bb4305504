"""Numbers as spreadsheets and shop feeds write them: `1,250.50`, `12,5`, `(3)`, `$7` or `7.00 EUR`."""

import re
from collections.abc import Iterable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.attributes import NUMBER

DecimalMark = Literal[".", ","]

_SPELLINGS: dict[DecimalMark, str] = {
    ".": rf"{NUMBER}|-?[1-9][0-9]{{0,2}}(?:[,' ][0-9]{{3}}){{1,4}}(?:\.[0-9]+)?",
    ",": r"-?(?:0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(?:[.' ][0-9]{3}){1,4})(?:,[0-9]+)?",
}
_CURRENCY = r"[$€£¥₹₩₽]|\b(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN)\b"
_GROUPING = re.compile(r"[.,' ]")


def bare(cells: pa.Array) -> pa.Array:
    """Returns the `cells` with plain digits and a leading minus, and without a currency if
    they all share one.
    """
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    currencies = pc.extract_regex(cells, f"(?P<currency>{_CURRENCY})").drop_null().field("currency")
    if len(currencies.unique()) == 1:
        cells = pc.replace_substring_regex(cells, f" ?(?:{_CURRENCY}) ?", "")
    return pc.replace_substring_regex(cells, r"^(?:\(([0-9].*)\)|([0-9].*)-)$", r"-\1\2")


def decimal_marks(cells: pa.Array) -> list[DecimalMark]:
    """Returns the decimal marks under which every one of some `bare` cells is a number."""
    return [mark for mark, spelling in _SPELLINGS.items() if all_match(cells, spelling)]


def proven_mark(columns: Iterable[pa.Array]) -> DecimalMark | None:
    """Returns the decimal mark of a file, if some of its `columns` of `bare` cells prove
    one and none the other.
    """
    proofs = {marks[0] for cells in columns if len(marks := decimal_marks(cells)) == 1}
    return proofs.pop() if len(proofs) == 1 else None


def to_number(cell: str, mark: DecimalMark) -> float:
    """Returns the number in a `bare` cell whose decimals follow the `mark`."""
    whole, point, fraction = cell.partition(mark)
    return float(_GROUPING.sub("", whole) + "." * len(point) + fraction)


def all_match(cells: pa.Array, pattern: str) -> bool:
    """Returns whether there are `cells`, and the `pattern` matches the whole of each."""
    samples = cells[:100], cells  # The first few settle it for most columns.
    return all(pc.all(pc.match_substring_regex(some, f"^(?:{pattern})$")).as_py() for some in samples)
