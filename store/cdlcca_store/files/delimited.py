"""Text with commas, semicolons, tabs, `|` or `::` between its fields."""

import codecs
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.layout import HEAD_ROWS, Columns, Layout
from cdlcca_store.files.quoting import Quoting, Settled
from cdlcca_store.files.records import Records
from cdlcca_store.files.table import Chunk, Part, Table, check_column_count
from cdlcca_store.files.text import Block, count_lines

# In the order that settles a tie: a comma may be a decimal mark, and `|` part of an id.
_SEPARATORS = {"::": "::", "\t": "tabs", ";": "semicolons", ",": "commas", "|": "|"}
_STAND_IN = "\x1f"  # for `::`, since Arrow takes a single character
_ARROW_BLOCK = 2**20


class _Dialect:
    def __init__(self, separator: str) -> None:
        self.separator = separator
        self.character = separator if len(separator) == 1 else _STAND_IN
        self.quoting = Quoting(self.character.encode(), is_optional=separator in ("\t", "::"))

    def settle(self, data: bytes, first_line: int, *, is_last: bool) -> Settled:
        if self.character != self.separator:
            data = data.replace(self.separator.encode(), self.character.encode())
        return self.quoting.settle(data, first_line, is_last=is_last)


@dataclass(frozen=True)
class _Head:
    """The top of a file, as it reads under one separator."""

    dialect: _Dialect
    records: list[bytes]
    rows: list[list[str]]

    def fit(self, columns: Columns) -> tuple[int, float, int]:
        """Best is a known header; failing that, rows of one width; and then the wider."""
        header = columns.find_header(self.rows)
        named = 0 if header is None else len(columns.matches(self.rows[header]))
        widths = Counter(len(row) for row in self.rows if any(cell.strip() for cell in row))
        width, count = max(widths.most_common(1), default=(0, 0))
        return named, min(count / widths.total(), 0.8) if width > 1 else 0, width


def open_delimited(first: Block, rest: Iterator[Block], columns: Columns) -> Table:
    present = [each for each in _SEPARATORS if each.encode() in first.data] or [","]
    head = max((_head(_Dialect(each), first.data) for each in present), key=lambda each: each.fit(columns))
    _, evenness, width = head.fit(columns)
    if width == 1 and not evenness and columns.find_header(head.rows) is None:
        raise InvalidError(
            "The file is not a table: no commas, semicolons, tabs, | or :: separate its fields."
        )
    layout = columns.of_rows(head.rows)
    check_column_count(layout.width)
    header_lines = sum(record.count(b"\n") for record in head.records[: layout.start])
    *above, below = first.data.split(b"\n", header_lines)
    blocks = chain([Block(below, 1 + header_lines, first.done)], rest)
    parts = _parts(blocks, head.dialect, layout, above[-1] if above else None)
    return Table(
        f"text separated by {_SEPARATORS[head.dialect.separator]}", "line", layout, parts, is_delimited=True
    )


def _head(dialect: _Dialect, data: bytes) -> _Head:
    top = b"".join(line + b"\n" for line in data.split(b"\n", 10 * HEAD_ROWS)[:-1])
    top = dialect.settle(top, 1, is_last=True).data
    ends = dialect.quoting.marks(top, b"\n")[:HEAD_ROWS] + 1
    records = [top[start:end] for start, end in pairwise([0, *ends])]
    rows = [[cell.decode() for cell in dialect.quoting.fields(record)] for record in records]
    return _Head(dialect, records, rows)


def _parts(
    blocks: Iterator[Block], dialect: _Dialect, layout: Layout, header: bytes | None
) -> Iterator[Part]:
    carried, line = b"", 0
    for block in blocks:
        line = block.first_line - count_lines(carried)
        settled = dialect.settle(carried + block.data, line, is_last=False)
        yield Part(partial(_parse, settled, line, dialect, layout, header), block.done)
        carried = settled.rest
        if carried:
            line += count_lines(settled.data)
    if carried:
        yield Part(
            partial(_parse, dialect.settle(carried, line, is_last=True), line, dialect, layout, header), 1
        )


def _parse(
    settled: Settled, first_line: int, dialect: _Dialect, layout: Layout, header: bytes | None
) -> Chunk:
    data, faults = settled.data, settled.faults
    if header:  # files that were joined end to end repeat it
        data = data.replace(b"\n%b\n" % header, b"\n\n")
    records = Records(data, first_line, dialect.quoting)
    try:
        table = _read(data, dialect, layout)
    except pa.ArrowInvalid:
        data, too_wide = records.without_wider_than(layout.width)
        records, faults = Records(data, first_line, dialect.quoting), faults + too_wide
        table = _read(data, dialect, layout, in_one_piece=True)
    columns = {role: table[str(position)].combine_chunks() for role, position in layout.positions.items()}
    if dialect.character != dialect.separator and b'"' in data:
        columns = {
            role: pc.replace_substring(cells, _STAND_IN, dialect.separator) for role, cells in columns.items()
        }
    return Chunk(columns, records.line, records.is_blank, faults)


def _read(data: bytes, dialect: _Dialect, layout: Layout, *, in_one_piece: bool = False) -> pa.Table:
    if not data or data.startswith(
        codecs.BOM_UTF8
    ):  # Arrow would refuse the one, and drop the other from an id
        data = b"\n" + data
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=len(data) + 1 if in_one_piece else _ARROW_BLOCK,
            column_names=[str(position) for position in range(layout.width)],
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.character, newlines_in_values=b'"' in data, pad_short_rows=True
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            default_column_type=pa.string(),
            include_columns=[str(position) for position in set(layout.positions.values())],
        ),
    )
