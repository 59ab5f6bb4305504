"""From items' text to hashed tokens, in any script and with no dictionary."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodesOut, Positions, Vector, VectorOut
from cdlcca_models.kernels.compiled import kernel, step
from cdlcca_models.kernels.rows import Rows

# A text says what an item is at its start, so its length need not decide the cost.
_TITLE, _LABELS, _DESCRIPTION, _MARKED_UP = 150, 400, 800, 5000  # characters
_MOST_TOKENS = 256
_MARKUP = re.compile(r"</?[a-z][^<>]*>|&#?\w{1,8};|https?://\S+", re.IGNORECASE)

# Thai to Myanmar, Khmer, the scripts of China and Japan, and Hangul, whose words carry their particles.
_UNSPACED = (0xE00, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0xAC00, 0xD7AF), (0xF900, 0xFAFF)
_IDEOGRAPHS = 0x20000  # Every letter from here on is one.
_ACCENTED = range(0xC0, 0x250)

_GRAM = 4  # letters
_GRAM_WEIGHT, _DESCRIPTION_WEIGHT = 0.4, 0.5
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_WORD, _FIRST_WORD, _PIECE = 1, 2, 3  # Each kind of token starts its hash differently.


class Texts(NamedTuple):
    """What some distinct items of one domain say of themselves. An item may say nothing.

    Attributes:
        items: Their codes.
        titles: Each one's title.
        labels: Each one's categories and text attributes.
        descriptions: Each one's description.
    """

    items: Codes
    titles: Sequence[str | None]
    labels: Sequence[Sequence[str]]
    descriptions: Sequence[str | None]

    def take(self, rows: Positions) -> "Texts":
        """Returns only the items in these `rows`."""
        wanted = rows.tolist()
        titles, labels = [self.titles[row] for row in wanted], [self.labels[row] for row in wanted]
        return Texts(self.items[rows], titles, labels, [self.descriptions[row] for row in wanted])


def tokenize(texts: Texts) -> Rows:
    """Returns a row for each item of the `texts`, with the hashes and the weights of its distinct tokens.

    Tokens are words, and in a title also runs of four letters, which match a word's other forms. In a script
    that is written without spaces, they are single characters and pairs.
    """
    fields: list[str] = []
    for title, labels, description in zip(texts.titles, texts.labels, texts.descriptions, strict=True):
        fields += (
            _plain(title or "", _TITLE),
            _plain(" ".join(labels), _LABELS),
            _plain(description or "", _DESCRIPTION),
        )
    points = np.frombuffer("".join(fields).encode("utf-32-le", "surrogatepass"), np.int32)
    letters = np.where(points < _IDEOGRAPHS, _letters().take(points, mode="clip"), -points)
    return Rows(*_tokens(letters, np.cumsum([0, *map(len, fields)], dtype=np.int64)))


def _plain(text: str, length: int) -> str:
    if "<" in text or "&" in text or "://" in text:
        text = _MARKUP.sub(" ", text[:_MARKED_UP])
    return unicodedata.normalize("NFKC", text[:length]).casefold()


@cache
def _letters() -> Codes:
    """By code point: 0 between words, and else the letter without its accent, negated if it is unspaced."""
    points = range(_IDEOGRAPHS)
    letters = np.array([point * (unicodedata.category(chr(point))[0] in "LMN") for point in points], np.int32)
    for point in _ACCENTED:
        letters[point] = letters[ord(unicodedata.normalize("NFD", chr(point))[0])]
    for first, last in _UNSPACED:
        letters[first : last + 1] *= -1
    return letters


@step
def _hash(letters: Codes, first: int, stop: int, low: int, high: int, kind: int) -> int:
    """Of the letters from `first` to `stop`, with a blank for any outside the word from `low` to `high`."""
    state = np.uint64(kind)
    for place in range(first, stop):
        letter = abs(letters[place]) if low <= place < high else 0
        state = ((state << np.uint64(21)) + (state >> np.uint64(29)) + np.uint64(letter)) * _MIXER
    return int(np.int32(state >> np.uint64(33)))


@step
def _note(token: int, weight: float, met: CodesOut, tokens: CodesOut, weights: VectorOut, count: int) -> int:
    """Adds a token to an item's `count` others, unless it is among those `met`, and gives the new count."""
    slot = token % len(met)
    while met[slot] >= 0 and met[slot] != token:
        slot = (slot + 1) % len(met)
    if met[slot] == token or count == _MOST_TOKENS:
        return count
    met[slot] = tokens[count] = token
    weights[count] = weight
    return count + 1


@kernel
def _tokens(letters: Codes, edges: Positions) -> tuple[Positions, Codes, Vector]:
    """Each item has three fields between the `edges`: its title, its labels and its description."""
    ends = np.zeros(len(edges) // 3 + 1, np.int64)
    room = min(3 * len(letters), _MOST_TOKENS * len(ends))
    all_tokens, all_weights = np.empty(room, np.int32), np.empty(room, np.float32)
    met = np.empty(2 * _MOST_TOKENS, np.int32)
    for item in range(len(ends) - 1):
        met.fill(-1)
        tokens, weights, count = all_tokens[ends[item] :], all_weights[ends[item] :], 0
        for field in range(3):
            low, end = edges[3 * item + field], edges[3 * item + field + 1]
            weight = _DESCRIPTION_WEIGHT if field == 2 else 1.0
            while low < end:
                high = low + 1
                while high < end and np.sign(letters[high]) == np.sign(letters[low]):
                    high += 1
                if letters[low] > 0:
                    # A title's first word is often its brand or its series, so it counts twice.
                    for kind in range(_WORD, _FIRST_WORD + (field == 0 and count == 0)):
                        token = _hash(letters, low, high, low, high, kind)
                        count = _note(token, weight, met, tokens, weights, count)
                    for first in range(low - 1, high + 2 - _GRAM if field == 0 else -1):
                        token = _hash(letters, first, first + _GRAM, low, high, _PIECE)
                        count = _note(token, _GRAM_WEIGHT, met, tokens, weights, count)
                for first in range(low, high if letters[low] < 0 else low):
                    for stop in range(first + 1, min(first + 2, high) + 1):
                        token = _hash(letters, first, stop, low, high, _WORD)
                        count = _note(token, weight * (stop - first) / 2, met, tokens, weights, count)
                low = high
        ends[item + 1] = ends[item] + count
    return ends, all_tokens[: ends[-1]].copy(), all_weights[: ends[-1]].copy()
