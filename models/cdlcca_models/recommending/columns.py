"""What a catalogue says of its items, as flat arrays that several processes can map from one file."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.kernels.arrays import Codes, Doubles, Mask, Positions

Hashes = NDArray[np.int64]

_FEW_KEYS = 16
_TEXTS_KEPT = 20_000


def keys_of(texts: Iterable[str]) -> Hashes:
    """Returns a 64-bit hash of each of the `texts`, which stands for it wherever texts are only compared."""
    digests = (blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.fromiter(digests, "V8").view(np.int64)


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A text for each item code, which is empty where none was given.

    Attributes:
        indptr: Where each code's text starts in `data`, and where the last one ends.
        data: The texts in UTF-8, end to end.
        edits: By code, the texts that have been set since the arrays were packed.
    """

    indptr: Positions = field(default_factory=lambda: np.zeros(1, np.int64))
    data: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    edits: Mapping[int, str] = field(default_factory=dict)

    def take(self, codes: Iterable[int]) -> list[str]:
        """Returns the texts of these `codes`."""
        edits, ends, data, size = self.edits, self.indptr.data, self.data.data, len(self.indptr) - 1
        return [
            edits.get(code, "")
            if code in edits or not 0 <= code < size
            else str(data[ends[code] : ends[code + 1]], "utf-8")
            for code in codes
        ]

    def take_often(self, codes: Sequence[int]) -> list[str]:
        """Returns the texts of these `codes` as `take` does, but remembers them.

        The same few items fill most lists.
        """
        recent = self._recent
        if len(recent) > _TEXTS_KEPT:
            recent = self.__dict__["_recent"] = {}  # Another thread may still be reading the old one.
        if missing := [code for code in codes if code not in recent]:
            recent.update(zip(missing, self.take(missing), strict=True))
        return [recent[code] for code in codes]

    @cached_property
    def _recent(self) -> dict[int, str]:
        return {}

    def edited(self, codes: Sequence[int], texts: Sequence[str]) -> Self:
        """Returns the column with `texts` at `codes`. It is the same object if that changes nothing."""
        edits = {
            code: new for code, old, new in zip(codes, self.take(codes), texts, strict=True) if new != old
        }
        return replace(self, edits={**self.edits, **edits}) if edits else self

    def packed(self, size: int) -> "TextColumn":
        """Returns the texts of the first `size` codes, with the edits moved into the arrays."""
        lengths = np.pad(np.diff(self.indptr), (0, size + 1 - len(self.indptr)))
        ends, old = np.pad(self.indptr, (0, size + 1 - len(self.indptr)), "edge").data, self.data.data
        data, copied = bytearray(), 0
        for code in sorted(self.edits):
            text = self.edits[code].encode()
            data += old[copied : ends[code]]
            data += text
            lengths[code], copied = len(text), ends[code + 1]
        data += old[copied:]
        return TextColumn(np.r_[0, lengths.cumsum()], np.frombuffer(data, np.uint8))


@dataclass(frozen=True, eq=False)
class AttributeColumn:
    """One attribute, with an entry for each value of each item that has it, in order of item.

    Attributes:
        items: Each entry's item. An item whose value is a list has several.
        keys: The hash of each value's text in lower case.
        numbers: Each value as a number, or NaN.
    """

    items: Codes = field(default_factory=lambda: np.empty(0, np.int32))
    keys: Hashes = field(default_factory=lambda: np.empty(0, np.int64))
    numbers: Doubles = field(default_factory=lambda: np.empty(0))
    _holders: dict[int, Codes] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Returns one column from `parts` that follow each other."""
        arrays = zip(*((part.items, part.keys, part.numbers) for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    @cached_property
    def indptr(self) -> Codes:
        """Where each item's entries start, up to the last item that has any, and where those end."""
        return np.pad(np.bincount(self.items).cumsum(dtype=np.int32), (1, 0))

    @cached_property
    def has_numbers(self) -> bool:
        """Whether any value is a number."""
        return not np.isnan(self.numbers).all()

    def holders(self, keys: Collection[int]) -> Codes:
        """Returns the items that have a value with any of these `keys`, perhaps with repeats."""
        if len(keys) > _FEW_KEYS:
            return self.items[np.isin(self.keys, list(keys))]
        for key in keys:
            # Only values that occur are remembered, so all that is kept is at most one copy of `items`.
            if key not in self._holders and len(found := self.items[self.keys == key]):
                self._holders[key] = found
        return np.concatenate([self.items[:0], *(self._holders.get(key, self.items[:0]) for key in keys)])

    def replaced(self, changed: Mask, new: "AttributeColumn") -> "AttributeColumn":
        """Returns the column with `new` entries for the `changed` items.

        It is the same object if that changes nothing.
        """
        old = changed[self.items]
        if np.array_equal(self.items[old], new.items) and np.array_equal(self.keys[old], new.keys):
            return self
        places = np.searchsorted(self.items[~old], new.items)
        return AttributeColumn(
            np.insert(self.items[~old], places, new.items),
            np.insert(self.keys[~old], places, new.keys),
            np.insert(self.numbers[~old], places, new.numbers),
        )
