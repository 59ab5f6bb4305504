"""Tables whose columns come with names and types: Parquet files, and data frames in memory."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.layout import HEAD_ROWS, Columns, Layout
from cdlcca_store.files.table import Chunk, Part, Table, check_row_count

_ROWS_PER_CHUNK = 2**20


def open_parquet(file: BinaryIO, columns: Columns) -> Table:
    try:
        parquet = pq.ParquetFile(file)
        check_row_count(parquet.metadata.num_rows)
        layout = _layout(columns, parquet.schema_arrow, next(parquet.iter_batches(HEAD_ROWS), None))
    except (pa.ArrowException, OSError) as error:
        raise _damaged(error) from None
    batches = parquet.iter_batches(
        _ROWS_PER_CHUNK, columns=[layout.header[at] for at in layout.positions.values()]
    )
    return Table("Parquet", "row", layout, _parts(batches, layout, parquet.metadata.num_rows, first=1))


def open_frame(frame: Any, columns: Columns) -> Table:
    """From anything that `pyarrow.table` takes: a data frame, or a dict of arrays or lists."""
    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InvalidError(f"The ratings are not a table with one type in each column: {error}") from None
    layout = _layout(columns, table.schema, table[:HEAD_ROWS])
    parts = _parts(table.to_batches(_ROWS_PER_CHUNK), layout, len(table), first=0)  # as `iloc` counts
    return Table("a table in memory", "position", layout, parts)


def _layout(columns: Columns, schema: pa.Schema, head: pa.Table | pa.RecordBatch | None) -> Layout:
    # Only numbers are of use in the sample, and other types may need libraries that are not installed.
    texts = [
        column.cast(pa.string()).fill_null("").to_pylist()
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        else [""] * len(column)
        for column in (head.columns if head else [])
    ]
    return columns.of_names(schema.names, sample=list(zip(*texts, strict=True)))


def _parts(batches: Iterable[pa.RecordBatch], layout: Layout, total: int, first: int) -> Iterator[Part]:
    done = 0
    try:
        for batch in batches:
            yield Part(partial(_chunk, batch, layout, done + first), (done + len(batch)) / max(total, 1))
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(error) from None


def _chunk(batch: pa.RecordBatch, layout: Layout, first_row: int) -> Chunk:
    arrays = {role: _plain(batch[layout.header[position]]) for role, position in layout.positions.items()}
    return Chunk(arrays, lambda row: first_row + row)


def _plain(column: pa.Array) -> pa.Array:
    """Folds Arrow's many types into the few that the checks know."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if column.type == pa.uuid():
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if column.type in (pa.string_view(), pa.binary(), pa.large_binary(), pa.string(), pa.large_string()):
        try:
            column = column.cast(pa.string())
            column.validate(full=True)
        except pa.ArrowInvalid:
            raise InvalidError("A column holds bytes that are not UTF-8 text.") from None
    return column


def _damaged(error: Exception) -> InvalidError:
    return InvalidError(f"The Parquet file is damaged or cut short: {str(error).splitlines()[0]}")
