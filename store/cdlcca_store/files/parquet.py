"""Parquet files, read so that their size in memory is known before it is spent."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.columnar import ROWS_PER_CHUNK, layout_of, parts_of
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.layout import HEAD_ROWS
from cdlcca_store.files.table import Table, check_row_count
from cdlcca_store.files.unpacking import CELL_BYTES, MAX_CELL_RATIO, check_unpacking, most_unpacked


def open_parquet(file: BinaryIO, columns: Columns) -> Table:
    """Returns the table in an open Parquet `file`, with the roles that `columns` finds in it."""
    with _damage_explained():
        reader = _Reader(file)
        layout = layout_of(columns, reader.names, reader.head())
    batches = reader.batches([layout.header[position] for position in layout.positions.values()])
    return Table("Parquet", "row", layout, parts_of(batches, layout, reader.rows, first=1))


class _Reader:
    """Reads text as dictionaries, in which a repeated value takes its room only once."""

    def __init__(self, file: BinaryIO) -> None:
        self._size = os.fstat(file.fileno()).st_size
        metadata = pq.read_metadata(file)
        self.rows: int = metadata.num_rows
        check_row_count(self.rows)
        self._leaves = [metadata.schema.column(place) for place in range(metadata.num_columns)]
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        self._chunks = [[group.column(place) for group in groups] for place in range(metadata.num_columns)]
        self._check(sum(chunk.total_uncompressed_size for chunks in self._chunks for chunk in chunks))
        texts = [place for place, leaf in enumerate(self._leaves) if leaf.physical_type == "BYTE_ARRAY"]
        self._spelt_out = {place for place in texts if not self._reads_as_dictionary(place)}
        self._file = pq.ParquetFile(
            file,
            metadata=metadata,
            read_dictionary=sorted(set(texts) - self._spelt_out),
            coerce_int96_timestamp_unit="us",  # Nanoseconds wrap around after the year 2262.
        )
        self.names: list[str] = self._file.schema_arrow.names

    def head(self) -> pa.RecordBatch | None:
        """The first rows of the columns whose cells are sure to be small."""
        small = [
            field.name
            for field in self._file.schema_arrow
            if pa.types.is_primitive(field.type) or pa.types.is_dictionary(field.type)
        ]
        return next(self._file.iter_batches(HEAD_ROWS, columns=small), None)

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The named columns, in batches of about `ROWS_PER_CHUNK` rows."""
        places = [
            place
            for place, leaf in enumerate(self._leaves)
            if leaf.path in names or leaf.path.startswith(tuple(f"{name}." for name in names))
        ]
        unpacked = sum(
            chunk.num_values * max(CELL_BYTES, self._leaves[place].length)
            for place in places
            for chunk in self._chunks[place]
        )
        self._check(unpacked)
        waiting, rows = [], 0
        with _damage_explained():
            for batch in self._read(names, places):
                unpacked += sum(map(_text_bytes, batch.columns))
                self._check(unpacked)
                waiting.append(batch)
                rows += len(batch)
                if rows >= ROWS_PER_CHUNK // 2:
                    yield pa.concat_batches(waiting) if len(waiting) > 1 else batch
                    waiting, rows = [], 0
            if waiting:
                yield pa.concat_batches(waiting)

    def _read(self, names: Sequence[str], places: Iterable[int]) -> Iterator[pa.RecordBatch]:
        spelt_out = self._spelt_out.intersection(places)
        # Arrow cannot join the dictionaries of two row groups inside a list, so each group is read apart.
        for group in range(self._file.num_row_groups):
            # No value is longer than its column's pages, which bounds a batch of text that is spelt out.
            longest = sum(self._chunks[place][group].total_uncompressed_size for place in spelt_out)
            rows = max(1, most_unpacked(self._size, MAX_CELL_RATIO) // max(longest, 1))
            yield from self._file.iter_batches(min(rows, ROWS_PER_CHUNK), [group], names)

    def _reads_as_dictionary(self, place: int) -> bool:
        is_delta = any(name.startswith("DELTA") for chunk in self._chunks[place] for name in chunk.encodings)
        return not is_delta and self._leaves[place].logical_type.type in ("STRING", "NONE")

    def _check(self, unpacked: int) -> None:
        check_unpacking(self._size, unpacked, MAX_CELL_RATIO, "save it as CSV")


def _text_bytes(column: pa.Array) -> int:
    """The room that a column's text takes once every repeat is spelt out."""
    if pa.types.is_dictionary(column.type):
        if pa.types.is_primitive(column.type.value_type):
            return 0
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    if pa.types.is_struct(column.type):
        return sum(map(_text_bytes, column.flatten()))
    if pa.types.is_nested(column.type):
        return _text_bytes(column.values)
    return 0 if pa.types.is_primitive(column.type) else int(column.nbytes)


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InvalidError(
            f"The Parquet file is damaged or cut short: {str(error).splitlines()[0]}"
        ) from None
