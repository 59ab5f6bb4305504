"""A text file, perhaps gzipped, as blocks of whole lines: UTF-8, each line ending in a line feed."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.unpacking import MAX_TEXT_RATIO, check_unpacking

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_LINE_BYTES = 2**20
LARGEST_BLOCK = 2**25

_BLOCKS_A_FILE = 16  # Large blocks repeat fewer ids, and small ones share the cores and reuse memory.
_GZIP_MAGIC = b"\x1f\x8b"


class Block(NamedTuple):
    """Whole lines of a text file as UTF-8 `data`, with the number of the first of them."""

    data: bytes
    first_line: int
    done: float
    """The share of the file that has been read."""


class _Metered(io.RawIOBase):
    """Counts what is read, which a pipe cannot tell."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self.count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        self.count += (size := self._file.readinto(buffer))
        return size


def read_blocks(file: io.BufferedReader, encoding: str | None) -> Iterator[Block]:
    """Yields the text of a `file` in this `encoding`, or else in the one that its
    byte-order mark names, or UTF-8.

    Blocks start small, so that a fault near the top is found at once, and then grow with the file's size.
    """
    meter, size, wanted, read = _Metered(file), os.fstat(file.fileno()).st_size, 1, 0
    pieces = _pieces(meter, file.peek(2).startswith(_GZIP_MAGIC), encoding)
    while some := list(islice(pieces, wanted)):
        yield Block(b"".join(data for _, data in some), some[0][0], meter.count / max(size, meter.count))
        read += len(some)
        fair_share = max(size // MAX_LINE_BYTES, read) // _BLOCKS_A_FILE + 1
        wanted = min(4 * wanted, fair_share, LARGEST_BLOCK // MAX_LINE_BYTES)


def count_lines(data: bytes) -> int:
    """Returns how many line feeds the `data` has. This is five times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _pieces(meter: _Metered, is_gzip: bool, encoding: str | None) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with the number of its first."""
    stream, line, unpacked = gzip.GzipFile(fileobj=meter) if is_gzip else io.BufferedReader(meter), 1, 0
    try:
        # A byte that cannot be decoded becomes a surrogate, at which `encode` stops and so gives its line.
        with io.TextIOWrapper(
            stream, encoding or json.detect_encoding(stream.peek(4)), "surrogateescape"
        ) as text:
            while piece := text.read(MAX_LINE_BYTES) + text.readline(MAX_LINE_BYTES + 1):
                data = (piece if unpacked else piece.removeprefix("\ufeff")).encode()
                data += b"" if data.endswith(b"\n") else b"\n"
                check_unpacking(
                    meter.count, unpacked := unpacked + len(data), MAX_TEXT_RATIO, "unpack it first"
                )
                first, line = line, line + count_lines(data)
                if len(data) - data.rfind(b"\n", 0, -1) - 2 > MAX_LINE_BYTES:
                    raise InvalidError(
                        f"Line {line - 1} is longer than the limit of {MAX_LINE_BYTES:,} bytes."
                    )
                yield first, data
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InvalidError("The gzip file is damaged or cut short.") from None
    except LookupError:
        raise InvalidError(
            f"--encoding does not know {quoted(encoding)}. Try cp1252, latin-1 or utf-16."
        ) from None
    except UnicodeError as error:
        line += error.object.count("\n", 0, error.start) if isinstance(error, UnicodeEncodeError) else 0
        raise InvalidError(
            f"Line {line} is not {encoding or 'UTF-8'} text. "
            "Name the file's encoding with --encoding; Excel on Western Windows saves cp1252."
        ) from None
