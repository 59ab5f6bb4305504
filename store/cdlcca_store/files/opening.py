"""Opens a table in any format, which is told by the file's content and never by its name."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cdlcca_store.errors import InvalidError, counted, quoted
from cdlcca_store.files.columnar import open_frame
from cdlcca_store.files.dates import DateOrder
from cdlcca_store.files.delimited import open_delimited
from cdlcca_store.files.json_lines import open_json_lines
from cdlcca_store.files.layout import Columns
from cdlcca_store.files.other_columns import AttributeColumns
from cdlcca_store.files.parquet import open_parquet
from cdlcca_store.files.roles import ITEM_ROLES, Role
from cdlcca_store.files.table import BadRows, Table
from cdlcca_store.files.text import check_encoding, read_blocks
from cdlcca_store.files.wording import FLAGS, Wording
from cdlcca_store.files.workbook import open_workbook

_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_ARCHIVES = re.compile(
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", re.DOTALL
)
_JSON_OBJECT = re.compile(rb"""\s*((//|```).*\n\s*)?\{\s*["'}]""")
_JSON_ARRAY = re.compile(rb"\s*\[\s*[\[{\]]")


@dataclass(frozen=True)
class ReadOptions:
    """The command's flags of the same names, and how advice is to name them."""

    columns: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    dates: DateOrder | None = None
    skip_bad_rows: bool = False
    wording: Wording = FLAGS
    category_separator: str | None = None
    attributes: str | None = None


@dataclass(frozen=True)
class Understanding:
    """How one file was read, for the user to check."""

    name: str
    table: Table
    rows: int
    skipped: BadRows
    attributes: Mapping[str, str] = field(default_factory=dict)
    """In a table of items, each attribute's type in words."""

    def __str__(self) -> str:
        layout = self.table.layout
        roles = ", ".join(
            f"{role.name} = {layout.label(position)}"
            for role, position in layout.positions.items()
            if not role.is_attribute
        )
        lines = [f"Read {counted(self.rows, 'row')} from {self.name} ({self.table.form}): {roles}."]
        if self.attributes:
            types = (f"{quoted(name)} is {kind}" for name, kind in self.attributes.items())
            lines.append(f"Attributes: {'; '.join(types)}.")
        if unused := [layout.label(position) for position in layout.unused()]:
            lines.append(f"Not used: {', '.join(unused[:12])}{', …' if len(unused) > 12 else ''}.")
        if count := self.skipped.count:
            first = "" if count == len(self.skipped.first) else ", starting with"
            lines += [
                f"Skipped {counted(count, 'bad row')}{first}:",
                self.skipped.listing(self.table.unit),
            ]
        return "\n".join(lines)


def name_of(source: Path | Any) -> str:
    return str(source) if isinstance(source, Path) else "the table"


@contextmanager
def open_table(source: Path | Any, roles: Sequence[Role], options: ReadOptions) -> Iterator[Table]:
    """A file, or a table in memory. An `InvalidError` raised while it is open gains the file's name."""
    attributes = AttributeColumns(options.attributes, options.wording) if roles is ITEM_ROLES else None
    columns = Columns(roles, options.columns, options.wording, attributes)
    if options.encoding is not None:
        check_encoding(options.encoding)
    if not isinstance(source, Path):
        yield open_frame(source, columns)
        return
    with source.open("rb") as file:
        try:
            yield _open_file(source, file, columns, options)
            if attributes:
                attributes.check_all_found()
        except InvalidError as error:
            raise InvalidError(f"{source}: {error}") from None


def _open_file(path: Path, file: io.BufferedReader, columns: Columns, options: ReadOptions) -> Table:
    start = file.peek(512)
    if start.startswith((_PARQUET, *_WORKBOOKS)) and not file.seekable():
        raise InvalidError("Parquet and workbooks cannot be read from a pipe. Save the file first.")
    if start.startswith(_PARQUET):
        return open_parquet(file, columns)
    if start.startswith(_WORKBOOKS):
        return open_workbook(path, columns, options.sheet)
    if _OTHER_ARCHIVES.match(start):
        raise InvalidError("The file is an archive, and only gzip is read as it is. Unpack it first.")
    blocks = read_blocks(file, options.encoding)
    first = next(blocks, None)
    if first is None or not first.data.strip(b' \n\t,;|"'):
        raise InvalidError("The file is empty.")
    if _JSON_ARRAY.match(first.data):
        raise InvalidError(
            "The file is one JSON array. Make it JSON Lines, an object a line, with `jq -c '.[]'`."
        )
    return (open_json_lines if _JSON_OBJECT.match(first.data) else open_delimited)(first, blocks, columns)
