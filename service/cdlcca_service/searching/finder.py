"""Finds a domain's items: closer matches first, and among equals the more popular."""

import threading
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models.kernels.arrays import Mask
from cdlcca_models.recommending import Catalogue, Options, Recommender
from cdlcca_models.recommending.columns import keys_of
from cdlcca_models.recommending.filters import ItemFilter
from cdlcca_models.recommending.options import MaxPerRules, WhereRules
from cdlcca_models.recommending.rules import Quota, check_rules
from cdlcca_service.fields import Category, Count, DomainName, Form, Many, Search
from cdlcca_store import Item, Store

if TYPE_CHECKING:
    from cdlcca_service.searching.search_index import SearchIndex


class ItemsQuery(Form):
    """Which items to find."""

    domain: DomainName
    search: Search = ""
    """Words of a title or an id, in any order, or a category's name. Case and accents do not matter."""
    k: Count = 10
    """How many items to return."""
    category: Many[Category] = Field(default_factory=list)
    """Only items in any of these categories, in any letter case."""
    where: WhereRules = Field(default_factory=list)
    max_per: MaxPerRules = Field(default_factory=list)


class Finder:
    """Searches the items of a `store`. It is safe to share between threads.

    A domain's text is prepared when it is first searched.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._texts: dict[int, SearchIndex] = {}  # by domain id
        self._lock = threading.Lock()

    def find(self, snapshot: ServingSnapshot, request: ItemsQuery) -> list[Item]:
        """Returns the items of a `snapshot`'s domain that a `request` asks for, best first."""
        domain = snapshot.domain(request.domain)
        catalogue, recommender = snapshot.catalogues[domain.name], snapshot.recommenders.get(domain.name)
        check_rules(request.where, request.max_per, [catalogue])
        newer = self._store.items.names(domain, first=catalogue.size)  # first rated since it was read
        filters = Options(category=request.category, where=request.where)
        left = ItemFilter(catalogue, catalogue.size + len(newer)).passing(filters).copy()
        quota, codes = Quota(request.max_per), list[int]()

        def tiers() -> Iterator[Mask]:
            # The very id comes first, and is all that a look-up with k=1 has to pay for.
            yield np.arange(len(left)) == catalogue.codes([request.search])[0]
            if request.search:
                yield from self._current_texts(snapshot, domain.id, catalogue, newer).matches(request.search)
                in_category = np.zeros_like(left)
                in_category[catalogue.categories.holders(keys_of([request.search.casefold()]).tolist())] = (
                    True
                )
                yield in_category
            else:
                yield left

        for tier in tiers():
            while len(codes) < request.k and (wanted := left & tier[: len(left)]).any():
                best = _most_popular(recommender, wanted, request.k - len(codes))
                codes += filter(quota.admitter(catalogue), best)
                for gone in (np.array(best, np.int32), *quota.barred(catalogue)):
                    left[gone] = False
            if len(codes) == request.k:
                break
        return [item for item in self._store.items.with_codes(domain, codes) if not item.hidden]

    def _current_texts(
        self, snapshot: ServingSnapshot, domain_id: int, catalogue: Catalogue, newer: list[str]
    ) -> "SearchIndex":
        # It is imported here, so that only a worker that is searched pays for Arrow.
        from cdlcca_service.searching.search_index import SearchIndex

        with self._lock:
            texts = self._texts.get(domain_id)
            if texts is None or texts.titles is not catalogue.titles:
                texts = SearchIndex(catalogue.titles)
            texts = texts.extended(catalogue.names.take(range(texts.size, catalogue.size)))
            texts = texts.extended(newer[texts.size - catalogue.size :])
            living = {domain.id for domain in snapshot.domains.values()}
            self._texts = {number: held for number, held in self._texts.items() if number in living}
            self._texts[domain_id] = texts
            return texts


def _most_popular(recommender: Recommender | None, wanted: Mask, count: int) -> list[int]:
    """The popular list's order, and then the items that no model knows."""
    ranked = []
    if recommender:
        (page,), _ = recommender.top(recommender.model.encode({}), Options(k=count), wanted)
        ranked = page[page >= 0].tolist()
    return list(dict.fromkeys(chain(ranked, np.flatnonzero(wanted)[:count].tolist())))[:count]
