"""Opens a table in any format, which is told by the file's content and never by its name."""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.columnar import open_frame
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.delimited import open_delimited
from cdlcca_store.files.folders import open_folder
from cdlcca_store.files.json_lines import open_json_lines
from cdlcca_store.files.layout import Layout
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.files.other_columns import AttributeColumns
from cdlcca_store.files.parquet import open_parquet
from cdlcca_store.files.roles import ITEM_ROLES, Role
from cdlcca_store.files.table import Chunk, EmptyFileError, Part, Table, errors_naming
from cdlcca_store.files.text import read_blocks
from cdlcca_store.files.understanding import Understanding
from cdlcca_store.files.workbook import open_workbook

__all__ = ["ReadOptions", "Understanding", "name_of", "open_table"]

_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_ARCHIVES = re.compile(
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", re.DOTALL
)
_JSON_OBJECT = re.compile(rb"""\s*((//|```).*\n\s*)?\{\s*["'}]""")
_JSON_ARRAY = re.compile(rb"\s*\[\s*[\[{\]]")


def name_of(source: Path | Any) -> str:
    """Returns what a message calls the `source`."""
    return str(source) if isinstance(source, Path) else "the table"


@contextmanager
def open_table(source: Path | Any, roles: Sequence[Role], options: ReadOptions) -> Iterator[Table]:
    """Opens a table. An `InvalidError` that is raised while it is open gains the file's name.

    Args:
        source: A file, a folder of files, or anything that `pyarrow.table` takes.
        roles: The roles to find among its columns.
        options: How to read it.
    """
    attributes = AttributeColumns(options.attributes, options.wording) if roles is ITEM_ROLES else None
    columns = Columns(roles, options, attributes)

    @contextmanager
    def open_file(path: Path, folders: Mapping[str, str]) -> Iterator[Table]:
        with path.open("rb") as file:
            yield _with_fixed(_open_file(file, Columns(roles, options, attributes, folders), options))

    if not isinstance(source, Path):
        yield _with_fixed(open_frame(source, columns))
    elif source.is_dir():
        with errors_naming(source):
            yield open_folder(source, open_file)
    else:
        with errors_naming(source), open_file(source, {}) as table:
            yield table
    if attributes:
        attributes.check_all_found()


def _open_file(file: io.BufferedReader, columns: Columns, options: ReadOptions) -> Table:
    start = file.peek(512)
    if start.startswith((_PARQUET, *_WORKBOOKS)) and not file.seekable():
        raise InvalidError("Parquet and workbooks cannot be read from a pipe. Save the file first.")
    if start.startswith(_PARQUET):
        return open_parquet(file, columns)
    if start.startswith(_WORKBOOKS):
        return open_workbook(Path(file.name), columns, options.sheet)
    if _OTHER_ARCHIVES.match(start):
        raise InvalidError("The file is an archive, and only gzip is read as it is. Unpack it first.")
    blocks = read_blocks(file, options.encoding)
    first = next(blocks, None)
    if first is None or not first.data.strip(b' \n\t,;|"'):
        raise EmptyFileError
    if _JSON_ARRAY.match(first.data):
        raise InvalidError(
            "The file is one JSON array. Make it JSON Lines, an object a line, with `jq -c '.[]'`."
        )
    return (open_json_lines if _JSON_OBJECT.match(first.data) else open_delimited)(first, blocks, columns)


def _with_fixed(table: Table) -> Table:
    """The table with a column for each role that has one value throughout."""
    parts = (Part(partial(_add_fixed, parse, table.layout), done) for parse, done in table.parts)
    return replace(table, parts=parts)


def _add_fixed(parse: Callable[[], Chunk], layout: Layout) -> Chunk:
    chunk = parse()
    chunk.columns |= {role: pa.repeat(fixed.value, len(chunk)) for role, fixed in layout.fixed.items()}
    return chunk
