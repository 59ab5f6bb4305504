"""Tables whose columns come with names and types: data frames in memory, and what Parquet is read into."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.cells import check_exact_ids
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.layout import HEAD_ROWS, Layout
from cdlcca_store.files.roles import ITEM_ID, Role
from cdlcca_store.files.table import Chunk, Part, Table

ROWS_PER_CHUNK = 2**20

_ITEMS_PER_CHUNK = 2**15  # An item's text is far longer than a rating, and passes through Python.
_SAMPLED_CHARACTERS = 40
_TEXT_TYPES = pa.string(), pa.large_string(), pa.string_view()
_BINARY_TYPES = pa.binary(), pa.large_binary(), pa.binary_view()
_FARTHEST_SECONDS = 10**12  # This is out of any date's range, and still fits in microseconds.


def open_frame(frame: Any, columns: Columns) -> Table:
    """Returns the table in `frame`, which is anything that `pyarrow.table` takes, with the
    roles of `columns`.
    """
    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InvalidError(f"The data is not a table with one type in each column: {error}") from None
    layout = layout_of(columns, table.column_names, table[:HEAD_ROWS])
    parts = parts_of(table.to_batches(ROWS_PER_CHUNK), layout, len(table), first=0)  # as `iloc` counts
    return Table("a table in memory", "position", layout, parts)


def layout_of(columns: Columns, names: Sequence[str], head: pa.Table | pa.RecordBatch | None) -> Layout:
    """Finds the roles of `columns` among the `names`. `head` has the first rows of some of the columns."""
    sampled = dict(zip(head.column_names, map(_sample, head.columns), strict=True)) if head else {}
    blank = [""] * len(head or ())
    return columns.of_names(names, sample=list(zip(*(sampled.get(n, blank) for n in names), strict=True)))


def parts_of(batches: Iterable[pa.RecordBatch], layout: Layout, total: int, first: int) -> Iterator[Part]:
    """Cuts Arrow batches into the parts of a table.

    Args:
        batches: The rows.
        layout: Which column has which role.
        total: How many rows the batches hold, for reporting progress.
        first: The number that messages give to the first row.

    Returns:
        The parts, in order.
    """
    done, rows = 0, _ITEMS_PER_CHUNK if ITEM_ID in layout.positions else 2 * ROWS_PER_CHUNK
    for batch in (whole[start : start + rows] for whole in batches for start in range(0, len(whole), rows)):
        yield Part(partial(_chunk, batch, layout, done + first), (done + len(batch)) / max(total, 1))
        done += len(batch)


def _sample(column: pa.Array | pa.ChunkedArray) -> list[str]:
    # Other types are of no use in the sample, and may need libraries that are not installed.
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return list(column.cast(pa.string()).fill_null("").to_pylist())
    if kind in _TEXT_TYPES:
        texts = (cell.value if isinstance(cell, pa.DictionaryScalar) else cell for cell in column)
        starts = (bytes((text.as_buffer() or b"")[:_SAMPLED_CHARACTERS]) for text in texts)
        return [start.decode(errors="replace") for start in starts]
    return [""] * len(column)


def _chunk(batch: pa.RecordBatch, layout: Layout, first_row: int) -> Chunk:
    arrays = {role: _plain(batch[layout.header[at]], role) for role, at in layout.positions.items()}
    return Chunk(arrays, lambda row: first_row + row)


def _plain(column: pa.Array, role: Role) -> pa.Array:
    """Folds Arrow's many types into the few that the checks know."""
    if pa.types.is_dictionary(column.type):
        if role.is_id and column.type.value_type in _TEXT_TYPES:  # It spares hashing every row's text.
            return pa.DictionaryArray.from_arrays(column.indices, _plain(column.dictionary, role))
        column = column.dictionary_decode()
    if role.is_id:
        check_exact_ids(column, role)
    if pa.types.is_timestamp(column.type) or (pa.types.is_date(column.type) and role.is_numeric):
        return _in_microseconds(column)
    if not role.is_attribute and "[ns" in str(column.type):  # Only pandas could show such a value.
        raise InvalidError(f"The column for the {role.name} cannot have the type {column.type}.")
    if role.is_attribute and column.type in _BINARY_TYPES:  # These are pictures, more likely than text.
        return pa.nulls(len(column))
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if pa.types.is_decimal(column.type):  # Arrow can do little with the narrow ones.
        return column.cast(pa.decimal256(column.type.precision, column.type.scale))
    if column.type == pa.uuid():
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    return _as_text(column.storage if isinstance(column, pa.ExtensionArray) else column)


def _as_text(column: pa.Array) -> pa.Array:
    if column.type in _TEXT_TYPES + _BINARY_TYPES:
        try:
            column = column.cast(pa.string())
            column.validate(full=True)
        except pa.ArrowInvalid:
            raise InvalidError("A column holds bytes that are not UTF-8 text.") from None
    return column


def _in_microseconds(times: pa.Array) -> pa.Array:
    """A time too far off to count in microseconds stays far off, where a plain cast would wrap around."""
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("ms"))
    if farthest := {"s": _FARTHEST_SECONDS, "ms": _FARTHEST_SECONDS * 1000}.get(times.type.unit):
        counts = pc.max_element_wise(times.cast(pa.int64()), -farthest, skip_nulls=False)
        times = pc.min_element_wise(counts, farthest, skip_nulls=False).cast(times.type)
    return times.cast(pa.timestamp("us", times.type.tz), safe=False)
