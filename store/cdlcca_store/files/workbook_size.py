"""Measures a workbook before it is loaded.

The loader fills the whole rectangle between a sheet's farthest cells, and copies a shared string into every
cell that uses it. Either can turn a few kilobytes into more than the memory, which would end the process.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from zipfile import ZipFile

from cdlcca_store.files.unpacking import CELL_BYTES, MAX_CELL_RATIO, MAX_TEXT_RATIO, check_unpacking

_PIECE = 2**22
_FILLED_CELL = re.compile(rb'r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_SHARED_CELL = re.compile(rb't="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si\b")
_ADVICE = "clear any stray cells far from the table, or save the sheet as CSV"


def check_workbook_size(archive: ZipFile, packed: int) -> None:
    """Refuses the xlsx `archive`, of `packed` bytes, if it would swell past the limits."""
    members = archive.infolist()
    check_unpacking(packed, sum(member.file_size for member in members), MAX_TEXT_RATIO, "save it as CSV")
    names = [member.filename for member in members]
    strings = b"".join(archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
    lengths = dict(enumerate(map(len, _SHARED_STRING.split(strings)[1:])))
    unpacked = 0
    for name in filter(re.compile(r"(?i)worksheets/[^/]+\.xml$").search, names):
        height = width = 0
        for piece in _pieces(archive, name):
            if cells := _FILLED_CELL.findall(piece):
                letters, rows = map(set, zip(*cells, strict=True))
                height, width = max(height, *map(int, rows)), max(width, *map(_column_number, letters))
            uses = Counter(_SHARED_CELL.findall(piece))
            unpacked += sum(lengths.get(int(index), 0) * count for index, count in uses.items())
            check_unpacking(packed, unpacked + height * width * CELL_BYTES, MAX_CELL_RATIO, _ADVICE)
        unpacked += height * width * CELL_BYTES


def _pieces(archive: ZipFile, name: str) -> Iterator[bytes]:
    """A sheet's XML, cut only between rows."""
    rest = b""
    with archive.open(name) as sheet:
        for piece in iter(partial(sheet.read, _PIECE), b""):
            whole, _, rest = (rest + piece).rpartition(b"row>")
            yield whole
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
