"""Finds a domain's items: closer matches first, and among equals the more popular."""

import threading
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models.kernels.arrays import Mask
from cdlcca_models.recommending import Catalogue, Options, Recommender
from cdlcca_service.fields import Category, Count, DomainName, Form, Many, Search
from cdlcca_store import Item, Store

if TYPE_CHECKING:
    from cdlcca_service.searching.texts import Texts


class ItemsQuery(Form):
    domain: DomainName
    search: Search = ""
    """Words of a title or an id, in any order. Case and accents do not matter."""
    k: Count = 10
    """How many items to return."""
    category: Many[Category] = Field(default_factory=list)
    """Only items in any of these categories, whatever their case."""


class Finder:
    """Safe to share between threads. A domain's text is made when it is first searched."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._texts: dict[int, Texts] = {}  # by domain id
        self._lock = threading.Lock()

    def find(self, snapshot: ServingSnapshot, asked: ItemsQuery) -> list[Item]:
        domain = snapshot.domain(asked.domain)
        catalogue, recommender = snapshot.catalogues[domain.name], snapshot.recommenders.get(domain.name)
        newer = self._store.items.names(domain, first=len(catalogue.names))  # first rated since it was read
        size = len(catalogue.names) + len(newer)
        left = _allowed(catalogue, asked.category, size)
        codes: list[int] = []
        # The very id comes first, and is all that a look-up with k=1 has to pay for.
        if (code := catalogue.code_of.get(asked.search)) is not None and left[code]:
            codes, left[code] = [code], False
        if len(codes) < asked.k:
            tiers: Iterable[Mask] = [left]
            if asked.search:
                tiers = self._current_texts(snapshot, domain.id, catalogue, newer).matches(asked.search)
            for tier in tiers:
                best = _most_popular(recommender, left & tier[:size], asked.k - len(codes))
                codes, left[best] = codes + best, False
                if len(codes) == asked.k:
                    break
        return [item for item in self._store.items.with_codes(domain, codes) if not item.hidden]

    def _current_texts(
        self, snapshot: ServingSnapshot, domain_id: int, catalogue: Catalogue, newer: list[str]
    ) -> "Texts":
        from cdlcca_service.searching.texts import Texts  # only a worker that is searched pays for Arrow

        with self._lock:
            texts = self._texts.get(domain_id)
            if texts is None or texts.titles is not catalogue.titles:
                texts = Texts(catalogue.titles)
            texts = texts.extended(catalogue.names[texts.size :])
            texts = texts.extended(newer[texts.size - len(catalogue.names) :])
            living = {domain.id for domain in snapshot.domains.values()}
            self._texts = {number: held for number, held in self._texts.items() if number in living}
            self._texts[domain_id] = texts
            return texts


def _allowed(catalogue: Catalogue, categories: list[str], size: int) -> Mask:
    allowed = np.full(size, not categories)
    wanted = {name.casefold() for name in categories}
    for name, members in catalogue.categories.items() if wanted else ():
        allowed[members] |= name.casefold() in wanted
    allowed[catalogue.hidden] = False
    return allowed


def _most_popular(recommender: Recommender | None, wanted: Mask, count: int) -> list[int]:
    """The popular list's order, and then the items that no model knows."""
    ranked = []
    if recommender and wanted.any():
        (page,), _ = recommender.top(recommender.model.encode({}), Options(k=count), wanted)
        ranked = page[page >= 0].tolist()
    return list(dict.fromkeys(chain(ranked, np.flatnonzero(wanted)[:count].tolist())))[:count]
