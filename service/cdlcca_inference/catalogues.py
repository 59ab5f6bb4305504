"""Reads a domain's items into a `Catalogue`, and keeps it current."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cdlcca_inference.catalogue_files import CatalogueFiles
from cdlcca_models.recommending.catalogue import Catalogue, ItemChanges
from cdlcca_models.recommending.columns import AttributeColumn, keys_of
from cdlcca_store import Domain, Item, Store
from cdlcca_store.attributes import NUMBER

_NUMBER = re.compile(NUMBER)
_LEAST_WORTH_SHARING = 20_000  # items


@dataclass(frozen=True)
class CurrentCatalogue:
    """A domain's catalogue, with what it takes to follow the store.

    Attributes:
        catalogue: The items.
        revision: The store's revision of items that it includes.
        unshared: How many items have come or changed since it was mapped from shared files.
        mapped: The revision of those files, or None if it was not mapped.
        with_attributes: Whether it reads the items' attributes. One that does not must not be shared.
    """

    catalogue: Catalogue = field(default_factory=Catalogue)
    revision: int = 0
    unshared: int = 0
    mapped: int | None = None
    with_attributes: bool = True

    def updated(self, store: Store, domain: Domain, revision: int, files: CatalogueFiles | None) -> Self:
        """Reads only what has changed, so that a change of one item in a million costs a worker little.

        Args:
            store: Where the items are.
            domain: Theirs.
            revision: The store's revision of items, as read before this call.
            files: Where the workers of one server share large catalogues, or None to share nothing.
        """
        if files is None:
            return self._caught_up(store, domain, revision)
        current = self._caught_up(store, domain, revision) if self.catalogue.size else self
        if current.catalogue.size and not current._is_worth_sharing():
            return current
        with suppress(OSError), files.locked():  # with a full disk, each worker keeps a copy of its own
            if (found := files.read(domain.id)) and found[1] != current.mapped:  # another worker was first
                current = type(self)(*found, mapped=found[1])
            current = current._caught_up(store, domain, revision)
            if current._is_worth_sharing():
                shared = files.write(domain.id, current.catalogue.packed(), current.revision)
                current = type(self)(*shared, mapped=shared[1])
        return current if current.catalogue.size else current._caught_up(store, domain, revision)

    def _caught_up(self, store: Store, domain: Domain, revision: int) -> Self:
        changed = store.items.changed(domain, self.revision, attributes=self.with_attributes)
        changes = item_changes(changed if revision > self.revision else ())
        # The names are read second, so that every item among the changes has one.
        added = store.items.names(domain, first=self.catalogue.size)
        catalogue = self.catalogue.extended(added)
        if len(changes.codes):
            catalogue = catalogue.described(changes)
        unshared = self.unshared + max(len(added), len(changes.codes))
        return replace(self, catalogue=catalogue, revision=max(revision, self.revision), unshared=unshared)

    def _is_worth_sharing(self) -> bool:
        return self.unshared >= max(_LEAST_WORTH_SHARING, self.catalogue.size // 10)


def item_changes(parts: Iterable[Sequence[Item]]) -> ItemChanges:
    """Turns items into columns. They come in `parts`, in order of code, and only one part is held at once."""
    codes, titles, hidden, removed = [], [], [], []
    columns: dict[str | None, list[AttributeColumn]] = defaultdict(list)  # the categories are under None
    for items in parts:
        entries: dict[str | None, list[tuple[int, object]]] = defaultdict(list)
        for item in items:
            codes.append(item.code)
            titles.append(item.title or "")
            hidden.append(item.hidden)
            removed.append(item.removed)
            entries[None] += [(item.code, name) for name in item.categories]
            for name, value in item.attributes.items():
                values = [value] if isinstance(value, str | int | float) else value
                entries[name.casefold()] += [(item.code, each) for each in values]
        for key, found in entries.items():
            columns[key].append(_column(found))
    joined = {name: AttributeColumn.joined(each) for name, each in columns.items()}
    attributes = {name: column for name, column in joined.items() if name is not None}
    flags = np.array(hidden, bool), np.array(removed, bool)
    return ItemChanges(
        np.array(codes, np.int32), titles, *flags, joined.get(None, AttributeColumn()), attributes
    )


def _column(entries: list[tuple[int, object]]) -> AttributeColumn:
    """Values repeat, so each distinct one is hashed and read as a number only once."""
    distinct: dict[str, int] = {}
    which = np.array([distinct.setdefault(str(value), len(distinct)) for _, value in entries], np.intp)
    numbers = np.array([float(text) if _NUMBER.fullmatch(text) else np.nan for text in distinct])
    items = np.array([code for code, _ in entries], np.int32)
    return AttributeColumn(items, keys_of(map(str.casefold, distinct))[which], numbers[which])
