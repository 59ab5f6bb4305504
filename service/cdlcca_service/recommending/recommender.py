"""Ranks one target's items: the model's exact top, within the filters, and then the items that it lacks."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from cdlcca_models import Model, Rows, UserVectors
from cdlcca_models.kernels.arrays import Codes, CodeTable, Mask, Matrix
from cdlcca_service.recommending.catalogue import Catalogue


class Page(NamedTuple):
    """Arrays of users × places. -1 pads a list that is short, and NaN means no score or no rating."""

    items: CodeTable
    scores: Matrix
    ratings: Matrix


class Recommender:
    def __init__(self, model: Model, catalogue: Catalogue) -> None:
        self.model, self.catalogue = model, catalogue
        self._visible = np.ones(len(catalogue.names), bool)
        self._visible[catalogue.hidden] = False
        self._new = np.sort(catalogue.listed[~np.isin(catalogue.listed, np.flatnonzero(model.known))])

    def readable(self, ratings: Mapping[int, Rows]) -> dict[str, Rows]:
        """From the store's domain ids to the model's names. A domain that was made anew has another id."""
        return {name: ratings[number] for name, number in self.model.domains.items() if number in ratings}

    def encode(
        self, ratings: Mapping[int, Rows], count: int = 1, only: Set[str] | None = None
    ) -> UserVectors:
        return self.model.encode(self.readable(ratings), count, only)

    def allowed(
        self,
        exclude: Sequence[str] = (),
        categories: Sequence[str] = (),
        candidates: Sequence[str] | None = None,
    ) -> Mask:
        """The items that pass every filter. Hidden ones never do."""
        allowed = self._visible
        if exclude:
            allowed = allowed & ~self._named(exclude)
        if candidates is not None:
            allowed = allowed & self._named(candidates)
        if categories:
            members = self.catalogue.categories
            allowed = allowed & self._mask(*(members[name] for name in members.keys() & categories))
        return allowed

    def rank(self, users: UserVectors, allowed: Mask, k: int, offset: int = 0) -> Page:
        items, scores = self.model.top(users, offset + k, allowed[: self.model.size])
        for row in np.flatnonzero(items[:, -1] < 0).tolist() if len(self._new) else ():
            seen = users.seen.items[slice(*users.seen.indptr[row : row + 2])]
            unrated = np.setdiff1d(self._new[allowed[self._new]], seen, assume_unique=True)
            places = np.flatnonzero(items[row] < 0)[: len(unrated)]
            items[row, places], scores[row, places] = unrated[: len(places)], np.nan
        return self._page(users, np.ascontiguousarray(items[:, offset:]), scores[:, offset:])

    def predict(self, user: UserVectors, names: Sequence[str]) -> Page:
        items = self.catalogue.codes(names)[np.newaxis]
        return self._page(user, items, self.model.scores(user, items))

    def _page(self, users: UserVectors, items: CodeTable, scores: Matrix) -> Page:
        return Page(items, scores, self.model.ratings(users, items))

    def _named(self, names: Sequence[str]) -> Mask:
        codes = self.catalogue.codes(names)
        return self._mask(codes[codes >= 0])

    def _mask(self, *groups: Codes) -> Mask:
        mask = np.zeros_like(self._visible)
        for codes in groups:
            mask[codes] = True
        return mask
