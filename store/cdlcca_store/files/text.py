"""A text file, perhaps gzipped, as blocks of whole lines: UTF-8, each line ending in a line feed."""

import codecs
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.unpacking import MAX_TEXT_RATIO, check_unpacking

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_LINE_BYTES = 2**20
LARGEST_BLOCK = 2**25
GZIP_MAGIC = b"\x1f\x8b"


class Block(NamedTuple):
    data: bytes
    first_line: int
    done: float
    """The share of the file that has been read."""


class _Metered(io.RawIOBase):
    """Counts what is read, which a pipe cannot tell."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self.count = 0

    def readinto(self, buffer: "WriteableBuffer") -> int:
        size = self._file.readinto(buffer)
        self.count += size
        return size


def read_blocks(file: io.BufferedReader, encoding: str | None) -> Iterator[Block]:
    """Blocks start small, so that a fault near the top is found at once, and then grow."""
    if encoding is not None:
        _check_encoding(encoding)
    meter, size = _Metered(file), os.fstat(file.fileno()).st_size
    pieces = (
        _unpacked(meter)
        if file.peek(2).startswith(GZIP_MAGIC)
        else iter(lambda: meter.read(MAX_LINE_BYTES), b"")
    )
    waiting: list[bytes] = []
    first_line = line = wanted = 1
    unended = 0  # bytes since the last line feed
    try:
        for piece in _decoded(pieces, encoding):
            end = piece.rfind(b"\n") + 1
            if unended + (piece.index(b"\n") if end else len(piece)) > MAX_LINE_BYTES:
                raise InvalidError(f"Line {line} is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
            unended = len(piece) - end if end else unended + len(piece)
            line += count_lines(piece)
            if end and len(waiting) + 1 >= wanted:
                yield Block(
                    b"".join([*waiting, piece[:end]]), first_line, meter.count / max(size, meter.count)
                )
                waiting, first_line = [piece[end:]], line
                wanted = min(4 * wanted, LARGEST_BLOCK // MAX_LINE_BYTES)
            else:
                waiting.append(piece)
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise InvalidError(
            f"Line {line + max(len((before + b'.').splitlines()) - 1, 0)} is not {encoding or 'UTF-8'} text. "
            "Name the file's encoding with --encoding; Excel on Western Windows saves cp1252."
        ) from None
    if any(waiting):
        yield Block(b"".join([*waiting, b"\n" if unended else b""]), first_line, 1)


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # 5× as fast as bytes.count


def _check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InvalidError(
            f"--encoding does not know {quoted(name)}. Try cp1252, latin-1 or utf-16."
        ) from None


def _unpacked(meter: _Metered) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=meter) as stream:
            while piece := stream.read(MAX_LINE_BYTES):
                check_unpacking(meter.count, stream.tell(), MAX_TEXT_RATIO, "unpack it first")
                yield piece
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InvalidError("The gzip file is damaged or cut short.") from None


def _decoded(pieces: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    decoder = None
    for piece in pieces:
        if decoder is None:
            by_mark = codecs.getincrementaldecoder(encoding or json.detect_encoding(piece))()
            decoder = io.IncrementalNewlineDecoder(by_mark, translate=True)
            yield decoder.decode(piece).removeprefix("\ufeff").encode()
        else:
            yield decoder.decode(piece).encode()
    if decoder:
        yield decoder.decode(b"", final=True).encode()
