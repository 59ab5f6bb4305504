"""Reads a domain's items into a `Catalogue`, and keeps it current."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cdlcca_models.kernels.arrays import Codes
from cdlcca_models.recommending.catalogue import Catalogue, as_codes
from cdlcca_store import Domain, Item, Store


def updated(catalogue: Catalogue, store: Store, domain: Domain, since: int) -> Catalogue:
    """Reads only what has changed, so that hiding one item of a million costs a worker little."""
    changed = store.items.listed(domain, since)
    added = store.items.names(domain, first=len(catalogue.names))
    after = _describing(catalogue, changed) if changed else catalogue
    if added:
        code_of = catalogue.code_of | {name: code for code, name in enumerate(added, len(catalogue.names))}
        after = replace(after, names=catalogue.names + added, code_of=code_of)
    return after


def _describing(catalogue: Catalogue, items: list[Item]) -> Catalogue:
    changed = np.zeros(max(len(catalogue.names), items[-1].code + 1), bool)
    changed[[item.code for item in items]] = True

    def regrouped(group: Codes, joining: Iterable[int]) -> Codes:
        return np.concatenate([group[~changed[group]], as_codes(joining)])

    members = defaultdict(list)
    for item in items:
        for category in item.categories:
            members[category].append(item.code)
    categories = {
        name: regrouped(catalogue.categories.get(name, as_codes()), members.get(name, ()))
        for name in catalogue.categories.keys() | members.keys()
    }
    return replace(
        catalogue,
        titles=catalogue.titles | {item.code: item.title for item in items},
        listed=regrouped(catalogue.listed, (item.code for item in items)),
        hidden=regrouped(catalogue.hidden, (item.code for item in items if item.hidden)),
        categories={name: codes for name, codes in categories.items() if len(codes)},
    )
