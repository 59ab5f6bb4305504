"""Rows as lines of CSV. Arrow's own writer quotes every string, and spells times with a space."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.files.formulas import guard

_PAST_ANY_END = 2**31
_NEED_QUOTES = '",;\t\r\n'


def header_line(names: Sequence[str]) -> bytes:
    """Returns the line that gives the columns' `names`."""
    return ",".join(_texts(pa.array(names, pa.string())).to_pylist()).encode() + b"\n"


def csv_lines(batch: pa.RecordBatch) -> pa.Array:
    """Returns a line for each row of the `batch`, with its line feed."""
    *cells, last = (_cells(column).fill_null("") for column in batch.columns)
    return pc.binary_join_element_wise(*cells, _ending_in(last, "\n"), ",")


def _cells(column: pa.Array) -> pa.Array:
    if column.null_count == len(column):
        return pa.nulls(len(column), pa.string())
    if pa.types.is_dictionary(column.type):
        if len(column.dictionary) < len(column):
            return _cells(column.dictionary).take(column.indices)
        return _cells(column.dictionary_decode())
    if pa.types.is_timestamp(column.type):
        return _ending_in(pc.binary_replace_slice(_times(column), 10, 11, "T"), "Z")
    text = column.cast(pa.string())
    return _texts(text) if column.type in (pa.string(), pa.large_string()) else text


def _times(column: pa.Array) -> pa.Array:
    with suppress(pa.ArrowInvalid):  # The cast refuses to drop a fraction of a second.
        return column.cast(pa.timestamp("s")).cast(pa.string())
    return pc.replace_substring(column.cast(pa.timestamp("us")).cast(pa.string()), ".000000", "")


def _ending_in(texts: pa.Array, end: str) -> pa.Array:
    """A join would take three times as long."""
    return pc.binary_replace_slice(texts, _PAST_ANY_END, _PAST_ANY_END, end)


def _texts(text: pa.Array) -> pa.Array:
    text = guard(text)
    data = bytes(text.buffers()[2] or b"")  # A search of the bytes spares most columns the regex.
    if any(character.encode() in data for character in _NEED_QUOTES):
        in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, f"[{_NEED_QUOTES}]"), in_quotes, text)
    return text
