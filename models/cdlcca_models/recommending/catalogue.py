"""A domain's items in memory, so that an answer needs no query for names, titles or filters."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, Mask
from cdlcca_models.recommending.columns import AttributeColumn, Hashes, TextColumn, keys_of

_CATEGORY_NAMES = ("category", "categories")


class ItemChanges(NamedTuple):
    """All that is now said of some items. The first four fields have an entry for each."""

    codes: Codes
    titles: Sequence[str]
    hidden: Mask
    removed: Mask
    categories: AttributeColumn
    attributes: Mapping[str, AttributeColumn]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A domain's items: their ids, titles, flags, categories and attributes.

    It never changes. An update gives another catalogue, which shares every column that is still right. It may
    lack items that were first rated after it was read, and no answer holds those.

    Attributes:
        names: Each item's id.
        titles: Each item's title.
        listed: Which items have been described.
        hidden: Which are in no list.
        removed: Which are gone for good. They are hidden too, and their ids find nothing.
        categories: The items' categories.
        attributes: Each attribute that some item has, by its name in lower case.
        name_keys: The hashes of the packed names, sorted.
        name_codes: The code that goes with each of those.
        newer_codes: By name, the codes of the items that have come since the names were packed.
    """

    names: TextColumn = field(default_factory=TextColumn)
    titles: TextColumn = field(default_factory=TextColumn)
    listed: Mask = field(default_factory=lambda: np.empty(0, bool))
    hidden: Mask = field(default_factory=lambda: np.empty(0, bool))
    removed: Mask = field(default_factory=lambda: np.empty(0, bool))
    categories: AttributeColumn = field(default_factory=AttributeColumn)
    attributes: Mapping[str, AttributeColumn] = field(default_factory=dict)
    name_keys: Hashes = field(default_factory=lambda: np.empty(0, np.int64))
    name_codes: Codes = field(default_factory=lambda: np.empty(0, np.int32))
    newer_codes: Mapping[str, int] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """One more than the highest item code."""
        return len(self.listed)

    def codes(self, names: Iterable[str]) -> Codes:
        """Returns the code of each of the `names`, or NO_ITEM."""
        names = list(names)
        codes = np.array([self.newer_codes.get(name, NO_ITEM) for name in names], np.int32)
        if len(self.name_keys):
            keys = keys_of(names)
            places = self.name_keys.searchsorted(keys, "right") - 1
            codes = np.where((codes < 0) & (self.name_keys[places] == keys), self.name_codes[places], codes)
        if self.size:
            codes[self.removed[codes]] = NO_ITEM
        return codes

    def column(self, name: str) -> AttributeColumn | None:
        """Returns the attribute of that `name`, in lower case, or None if no item has it.

        `category` is one too.
        """
        if name in _CATEGORY_NAMES and len(self.categories.items):
            return self.categories
        return self.attributes.get(name)

    def extended(self, names: Sequence[str]) -> Self:
        """Returns the catalogue with undescribed items of these `names` at the next codes."""
        if not names:
            return self
        codes = range(self.size, self.size + len(names))
        return replace(
            self,
            names=replace(self.names, edits={**self.names.edits, **dict(zip(codes, names, strict=True))}),
            newer_codes={**self.newer_codes, **dict(zip(names, codes, strict=True))},
            listed=np.pad(self.listed, (0, len(names))),
            hidden=np.pad(self.hidden, (0, len(names))),
            removed=np.pad(self.removed, (0, len(names))),
        )

    def described(self, changes: ItemChanges) -> Self:
        """Returns the catalogue with the `changes` in place of all that it held of their items."""
        changed, hidden, removed = np.zeros(self.size, bool), self.hidden.copy(), self.removed.copy()
        changed[changes.codes], hidden[changes.codes] = True, changes.hidden
        removed[changes.codes] = changes.removed
        none = AttributeColumn()
        attributes = {
            name: self.attributes.get(name, none).replaced(changed, changes.attributes.get(name, none))
            for name in {**self.attributes, **changes.attributes}
        }
        return replace(
            self,
            titles=self.titles.edited(changes.codes.tolist(), changes.titles),
            listed=self.listed | changed,
            hidden=hidden,
            removed=removed,
            categories=self.categories.replaced(changed, changes.categories),
            attributes={name: column for name, column in attributes.items() if len(column.items)},
        )

    def packed(self) -> Self:
        """Returns the same items with all their text in arrays."""
        keys = np.r_[self.name_keys, keys_of(self.newer_codes)]
        codes = np.r_[self.name_codes, np.fromiter(self.newer_codes.values(), np.int32)]
        order = np.argsort(keys, kind="stable")  # so that an id that was used again finds its latest code
        return replace(
            self,
            names=self.names.packed(self.size),
            titles=self.titles.packed(self.size),
            name_keys=keys[order],
            name_codes=codes[order],
            newer_codes={},
        )
