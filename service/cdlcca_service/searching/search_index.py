"""A catalogue's ids and titles as Arrow text, which is scanned at C's speed and without the GIL."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_models.kernels.arrays import Mask, Positions
from cdlcca_models.recommending.columns import TextColumn

_BLOCK = 4096  # items. Joining them holds the GIL, at this size for under a millisecond
_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class SearchIndex:
    """The searchable text of a catalogue.

    Each item's line is its id and its title, without case or accents, with a line break around each.
    """

    titles: TextColumn
    size: int = 0
    blocks: tuple[pa.Array, ...] = ()

    def extended(self, names: Sequence[str]) -> Self:
        """Returns the text with more items added, whose `names` have the next codes."""
        blocks = list(self.blocks)
        for start in range(0, len(names), _BLOCK):
            some = names[start : start + _BLOCK]
            pairs = zip(
                some, self.titles.take(range(self.size + start, self.size + start + len(some))), strict=True
            )
            lines = [f"\n{_folded(name)}\n{_folded(title)}\n".encode() for name, title in pairs]
            block = _as_array(lines)
            if blocks and len(blocks[-1]) < _BLOCK:  # items that arrive one by one share a block
                block = pa.concat_arrays([blocks.pop(), block])
            blocks.append(block)
        return replace(self, size=self.size + len(names), blocks=tuple(blocks))

    def matches(self, search: str) -> Iterator[Mask]:
        """Yields masks of the items that match `search`, from the closest kind of match to the loosest.

        The kinds are: the whole id or title, its start, the start of a word, and every word anywhere.
        """
        phrase = _folded(search)
        lines, codes = pa.chunked_array(self.blocks, pa.string()), np.arange(self.size)
        for word in sorted(set(phrase.split()), key=len, reverse=True):  # a long word leaves the fewest
            found = pc.match_substring_regex(lines, _literal(word))
            lines, codes = lines.filter(found), codes[_places(found)]
        literal = _literal(phrase)
        for pattern in (rf"\n{literal}\n", rf"\n{literal}", rf"[ [:punct:]]{literal}", None):
            mask = np.zeros(self.size, bool)
            mask[codes[_places(pc.match_substring_regex(lines, pattern))] if pattern else codes] = True
            yield mask


def _folded(text: str) -> str:
    """Without case, accents or runs of spaces, so that `bjork` finds Björk."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return " ".join(text.casefold().split())


def _literal(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


# Arrow's own conversions would import pandas, which a worker has no other use for.
def _as_array(lines: list[bytes]) -> pa.Array:
    offsets = np.cumsum([0, *map(len, lines)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(lines))]
    return pa.Array.from_buffers(pa.string(), len(lines), buffers)


def _places(found: pa.ChunkedArray) -> Positions:
    if not len(found):
        return np.empty(0, np.int64)
    places = pc.indices_nonzero(found)
    return np.frombuffer(places.buffers()[1], np.int64, len(places))
