"""Writes a stream of Arrow batches as Parquet, or as CSV that is safe in a spreadsheet."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.csv_lines import csv_lines, header_line
from cdlcca_store.threads import map_ahead

_MISLEADING_SUFFIXES = {".xlsx", ".xls", ".json", ".jsonl", ".tsv", ".zip"}


def write_table(schema: pa.Schema, batches: Iterable[pa.RecordBatch], out: Path | None) -> int:
    """Writes a table to a file, which appears whole or not at all.

    Args:
        schema: The columns. A text column may be dictionary-encoded in the batches, which is quicker, while
            the schema calls it a string.
        batches: The rows.
        out: The file, or None for standard output. Its suffix picks the format: `.parquet`, `.gz` for gzipped
            CSV, or else CSV.

    Returns:
        How many rows were written.
    """
    if out is None:
        return _write_csv(schema, batches, sys.stdout.buffer)
    suffix = out.suffix.lower()
    if suffix in _MISLEADING_SUFFIXES:
        raise InvalidError(f"Cannot write {suffix} files: end the name in .csv, .csv.gz or .parquet.")
    with replacing(out) as file:
        if suffix in (".parquet", ".pq"):
            return _write_parquet(schema, batches, file)
        if suffix == ".gz":
            with gzip.GzipFile(out.name, "wb", 3, file, mtime=0) as packed:
                return _write_csv(schema, batches, packed)
        return _write_csv(schema, batches, file)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a file that takes the place of `path` only once it is complete and on disk."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be swapped
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise InvalidError(f"There is no folder {path.parent} to write into.")
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)  # the name that the user knows
        raise
    finally:
        draft.unlink(missing_ok=True)


def _write_parquet(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> int:
    count = 0
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    with pq.ParquetWriter(file, schema, use_dictionary=texts) as writer:
        for batch in batches:
            writer.write_batch(batch.cast(schema))
            count += batch.num_rows
    return count


def _write_csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO | BufferedIOBase) -> int:
    count = 0
    file.write(header_line(schema.names))
    with map_ahead(csv_lines, filter(len, batches), threads=2) as formatted:
        for lines in formatted:
            _, offsets, text = lines.buffers()
            file.write(memoryview(text)[: np.frombuffer(offsets, np.int32)[len(lines)]])
            count += len(lines)
    file.flush()
    return count
