"""Text with commas, semicolons, tabs, `|`, `::` or spaces between its fields."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.layout import HEAD_ROWS, Layout
from cdlcca_store.files.quoting import Quoting, Settled
from cdlcca_store.files.records import RecordIndex
from cdlcca_store.files.roles import ITEM_ROLES
from cdlcca_store.files.table import Chunk, Part, Table, check_column_count
from cdlcca_store.files.text import Block, count_lines
from cdlcca_store.files.unpacking import check_sparse_rows

# In the order that settles a tie: a comma may be a decimal mark, and `|` part of an id.
_SEPARATORS = {"::": "::", "\t": "tabs", ";": "semicolons", ",": "commas", "|": "|"}
_STAND_IN = "\x1f"  # This is for `::` and for runs of spaces, since Arrow takes a single character.
_UNTIDY = b'"', b"  ", b" \n", b"\n "
_FIELD_AND_SPACES = r'((?:"[^"\n]*")+|[^ \n]+)[ \x1f]+'
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_EVEN = 0.8  # With this share of rows of one width, the rest are titles and bad rows.
_ARROW_BLOCK = 2**20


class _Dialect:
    def __init__(self, separator: str) -> None:
        self.separator = separator
        self.character = _STAND_IN if separator in ("::", " ") else separator
        self.quoting = Quoting(self.character.encode(), is_optional=separator in ("\t", "::", " "))

    def settle(self, data: bytes, first_line: int, *, is_last: bool) -> Settled:
        return self.quoting.settle(self.with_one_character(data), first_line, is_last=is_last)

    def with_one_character(self, data: bytes) -> bytes:
        """The lines with `character` between their fields."""
        if self.separator == " " and (data.startswith(b" ") or any(map(data.__contains__, _UNTIDY))):
            lines = pc.replace_substring_regex(
                pa.array([data.replace(b"\n", b" \n")]), _FIELD_AND_SPACES, rf"\1{_STAND_IN}"
            )
            return bytes(pc.replace_substring_regex(lines, f"(?m)^ +|{_STAND_IN}$", "")[0].as_py())
        if self.separator == self.character:
            return data
        return data.replace(self.separator.encode(), self.character.encode())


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
        return named, min(count / widths.total(), _EVEN) if width > 1 else 0, width


def open_delimited(first: Block, rest: Iterator[Block], columns: Columns) -> Table:
    """Returns the table in the `first` block of text and the `rest`, with the roles that
    `columns` finds in it.
    """
    present = [each for each in _SEPARATORS if each.encode() in first.data] or [","]
    head = max((_head(_Dialect(each), first.data) for each in present), key=lambda each: each.fit(columns))
    named, evenness, width = head.fit(columns)
    if not named and _is_spaced(spaced := _head(_Dialect(" "), first.data), head, columns):
        head = spaced
    elif width == 1 and not evenness and not named:
        raise InvalidError(
            "The file is not a table: no commas, semicolons, tabs, spaces, | or :: separate its fields."
        )
    layout = columns.of_rows(head.rows)
    check_column_count(layout.width)
    header_lines = sum(record.count(b"\n") for record in head.records[: layout.start])
    *above, below = first.data.split(b"\n", header_lines)
    blocks = chain([Block(below, 1 + header_lines, first.done)], rest)
    parts = _parts(
        blocks, head.dialect, layout, head.dialect.with_one_character(above[-1] + b"\n") if above else None
    )
    between = _SEPARATORS.get(head.dialect.separator, "spaces")
    return Table(f"text separated by {between}", "line", layout, parts, is_delimited=True)


def _is_spaced(spaced: _Head, other: _Head, columns: Columns) -> bool:
    """Spaces also stand in names and in prose, so they separate fields only where nothing else does."""
    named, evenness, _ = spaced.fit(columns)
    rows = [row for row in spaced.rows if any(row)]
    if named or columns.attributes or evenness < _EVEN:
        return bool(named)
    if other.fit(columns)[1]:  # The commas may all be decimal marks.
        marked = [
            (place, cell) for row in rows for place, cell in enumerate(row) if other.dialect.separator in cell
        ]
        return all(place > 1 and _DECIMAL_COMMA.fullmatch(cell) for place, cell in marked)
    return columns.is_ordered or sum(any(map(str.isdigit, "".join(row))) for row in rows) > len(rows) / 2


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
    if header and header.strip():  # files that were joined end to end repeat it
        data = data.replace(b"\n" + header, b"\n\n")
    if len(layout.positions) > len(ITEM_ROLES):
        check_sparse_rows(len(data), count_lines(data), len(layout.positions))
    records = RecordIndex(data, first_line, dialect.quoting)
    try:
        table = _read(data, dialect, layout)
    except pa.ArrowInvalid:
        data, too_wide = records.without_wider_than(layout.width)
        records, faults = RecordIndex(data, first_line, dialect.quoting), faults + too_wide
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
