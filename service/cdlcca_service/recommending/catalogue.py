"""A domain's items in memory, so that an answer needs no query for names, titles or filters."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cdlcca_models import NO_ITEM
from cdlcca_models.kernels.arrays import Codes
from cdlcca_store import Domain, Item, Store


def _codes(codes: Iterable[int] = ()) -> Codes:
    return np.fromiter(codes, np.int32)


@dataclass(frozen=True)
class Catalogue:
    """It may lack items that were first rated after it was read. No answer holds those."""

    domain: Domain
    revision: int = 0
    names: list[str] = field(default_factory=list)
    code_of: dict[str, int] = field(default_factory=dict)
    titles: dict[int, str | None] = field(default_factory=dict)
    listed: Codes = field(default_factory=_codes)
    hidden: Codes = field(default_factory=_codes)
    categories: dict[str, Codes] = field(default_factory=dict)

    def codes(self, names: Iterable[str]) -> Codes:
        return _codes(self.code_of.get(name, NO_ITEM) for name in names)

    def updated(self, store: Store, revision: int) -> Self:
        """Reads only what has changed, so that hiding one item of a million costs a worker little."""
        changed = store.items.listed(self.domain, since=self.revision)
        added = store.items.names(self.domain, first=len(self.names))
        after = self._describing(changed) if changed else self
        if added:
            code_of = self.code_of | {name: code for code, name in enumerate(added, len(self.names))}
            after = replace(after, names=self.names + added, code_of=code_of)
        return replace(after, revision=revision)

    def _describing(self, items: list[Item]) -> Self:
        changed = np.zeros(max(len(self.names), items[-1].code + 1), bool)
        changed[[item.code for item in items]] = True

        def regrouped(group: Codes, joining: Iterable[int]) -> Codes:
            return np.concatenate([group[~changed[group]], _codes(joining)])

        members = defaultdict(list)
        for item in items:
            for category in item.categories:
                members[category].append(item.code)
        categories = {
            name: regrouped(self.categories.get(name, _codes()), members.get(name, ()))
            for name in self.categories.keys() | members.keys()
        }
        return replace(
            self,
            titles=self.titles | {item.code: item.title for item in items},
            listed=regrouped(self.listed, (item.code for item in items)),
            hidden=regrouped(self.hidden, (item.code for item in items if item.hidden)),
            categories={name: codes for name, codes in categories.items() if len(codes)},
        )
