"""Turns columns of cells into ids and numbers. Python sees only the values that Arrow cannot settle."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.formulas import unguard
from cdlcca_store.files.lists import join_list
from cdlcca_store.files.roles import Role
from cdlcca_store.ids import MAX_ID_LENGTH, clean_id

NO_VALUE = frozenset({"", "na", "n/a", "null", "none", "\\n"})
"""How R, databases and people write an empty number or date, in lower case. As ids, these are just ids."""

Value = TypeVar("Value")

_EXACT_DIGITS = 15  # of a whole number in a spreadsheet's cell or a float


class BadCells(NamedTuple):
    """The `rows` of a chunk that fail one check, and a function that gives the `reason` for each row."""

    rows: NDArray[np.intp]
    reason: Callable[[int], str]


class Distinct:
    """A column as its distinct values, and for each row the index of one."""

    def __init__(self, column: pa.Array) -> None:
        if pa.types.is_nested(column.type) or pa.types.is_null(column.type):  # Arrow cannot hash these
            encoded = pa.DictionaryArray.from_arrays(np.arange(len(column), dtype=np.int32), column)
        elif pa.types.is_dictionary(column.type):  # It may list values that no row has.
            used = column.indices.dictionary_encode(null_encoding="encode")
            encoded = pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))
        else:
            encoded = column.dictionary_encode(null_encoding="encode")
        self.values: pa.Array = encoded.dictionary
        self.index: NDArray[np.int32] = encoded.indices.to_numpy()
        self._reasons: dict[int, str] = {}

    def convert(self, which: Iterable[int], rule: Callable[[Any], Value], otherwise: Value) -> list[Value]:
        """Converts some of the distinct values, and remembers those that are refused.

        Args:
            which: The indices of the values to convert.
            rule: Converts one value, or raises `InvalidError`.
            otherwise: The result for a value that is refused.

        Returns:
            A result for each index.
        """
        which, results = list(which), []
        for place, value in zip(
            which, self.values.take(pa.array(which, pa.int32())).to_pylist(), strict=True
        ):
            try:
                results.append(rule(value))
            except InvalidError as error:
                self._reasons[place] = str(error)
                results.append(otherwise)
        return results

    def problem(self) -> BadCells:
        """Returns the rows whose values `convert` has refused, with the reasons."""
        rows = np.flatnonzero(np.isin(self.index, list(self._reasons)) if self._reasons else [])
        return BadCells(rows, lambda row: self._reasons[int(self.index[row])])


def cell_text(value: object, role: Role) -> str | None:
    """Returns the typed `value` of a column with this `role` as a CSV file would spell it, or None."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float | Decimal):
        return _number_text(value, role)
    if type(value) is int:
        return str(value)
    if role.is_id:
        raise InvalidError(f"The {role.name} id must be text or a whole number, not {quoted(str(value))}.")
    if isinstance(value, list) and not role.is_numeric:
        entries = list(filter(None, (cell_text(part, role) for part in _flattened(value))))
        # A list of one ends in a bar, so that it is still known for a list.
        return join_list(entries) + "|" * (len(entries) == 1) if role.is_list else " ".join(entries)
    if role.is_attribute and isinstance(value, dict | tuple | bytes):
        return None
    return value.isoformat() if isinstance(value, date) else str(value)


def _flattened(values: list[object]) -> Iterator[object]:
    for value in values:
        yield from _flattened(value) if isinstance(value, list) else [value]


def _number_text(number: float | Decimal, role: Role) -> str | None:
    if math.isnan(number):
        return None
    whole = math.isfinite(number) and number == int(number)
    if whole and (isinstance(number, Decimal) or abs(number) < 10**_EXACT_DIGITS):
        return str(int(number))
    if role.is_id:
        raise InvalidError(
            f"The {role.name} id is the number {number}, which is not whole or has lost digits. "
            "Save ids as text."
        )
    return str(number)


def check_exact_ids(ids: pa.Array, role: Role) -> None:
    """Refuses the `ids` of a `role` if they are narrow floats, so large that several may have become one."""
    if not pa.types.is_floating(ids.type) or ids.type == pa.float64():
        return
    numbers = ids.to_numpy(zero_copy_only=False)
    exact = 2 ** (np.finfo(numbers.dtype).nmant + 1)
    if (np.abs(numbers) >= exact).any():
        raise InvalidError(
            f"The {role.name} ids are {numbers.dtype} numbers, which lose digits from {exact:,} on, so that "
            "different ids become one. Take them from their source again, as text or as integers."
        )


def read_ids(column: pa.Array, role: Role, *, guarded: bool) -> tuple[pa.Array, NDArray[np.int32], BadCells]:
    """Reads and cleans a column of ids.

    Args:
        column: The cells.
        role: What the ids are of, for messages.
        guarded: Whether to remove the apostrophe that an export puts before text that looks like a formula.

    Returns:
        The clean ids, which may repeat; each row's index into them; and the rows whose id is bad.
    """

    def clean(value: object) -> str:
        text = cell_text(value, role) or ""
        return clean_id(unguard(text) if guarded else text, f"{role.name} id")

    distinct = Distinct(column)
    if is_text(distinct.values) or pa.types.is_integer(distinct.values.type):
        names = distinct.values.cast(pa.string()).fill_null("")
    else:
        names = pa.repeat("", len(distinct.values))
    doubtful = _might_need_cleaning(names)
    if doubtful.any():
        cleaned = distinct.convert(np.flatnonzero(doubtful).tolist(), clean, "")
        names = pc.replace_with_mask(names, pa.array(doubtful), pa.array(cleaned, pa.string()))
    return names, distinct.index, distinct.problem()


def _might_need_cleaning(names: pa.Array) -> NDArray[np.bool_]:
    """Spares `clean_id` the ids that it would plainly leave alone."""
    sizes = pc.binary_length(names).to_numpy()
    untrimmed = pc.binary_length(pc.ascii_trim(names, " '")).to_numpy() != sizes
    printable = pc.utf8_is_printable(names).to_numpy(zero_copy_only=False)
    return np.asarray(untrimmed | ~printable | (sizes == 0) | (sizes > MAX_ID_LENGTH))


def plain_numbers(column: pa.Array) -> NDArray[np.float64] | None:
    """Returns the column with NaN for nulls, if Arrow reads every other cell as a number."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return np.asarray(column.to_numpy(zero_copy_only=False), dtype=np.float64)
    if is_text(column) and (cast := try_cast(column, pa.float64())) is not None:
        numbers = np.asarray(cast.to_numpy(zero_copy_only=False))
        if np.isfinite(numbers).sum() == len(column) - column.null_count:  # Arrow also reads "nan" and "inf"
            return numbers
    return None


def try_cast(column: pa.Array, to: pa.DataType) -> pa.Array | None:
    """Returns the `column` cast to the type `to`, or None if any cell does not convert."""
    with suppress(pa.ArrowInvalid):
        column[:100].cast(to)  # a cast that fails on every cell is slow
        return column.cast(to)
    return None


def is_text(column: pa.Array) -> bool:
    """Returns whether the `column` has Arrow's string type."""
    return bool(pa.types.is_string(column.type))


def tidy(text: str) -> str:
    """Returns the `text` of a number or date in lower case, with plain digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", text).replace("−", "-").strip().lower()
