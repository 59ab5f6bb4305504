"""Ranks one target's items: the model's exact top within the filters, and then the items that it lacks."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodeTable, Mask, Matrix
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.model import Explanation, Model
from cdlcca_models.recommending.catalogue import Catalogue
from cdlcca_models.recommending.filters import apply_filters
from cdlcca_models.recommending.options import Options
from cdlcca_models.users import UserVectors


class Page(NamedTuple):
    """Arrays of users × places. NO_ITEM pads a list that is short, and NaN means no score or no rating."""

    items: CodeTable
    scores: Matrix
    ratings: Matrix


class Recommender:
    """Filters, retrieves, re-ranks and explains. It is safe to share between threads.

    Args:
        model: The scorer. Its `encode` gives the users that the methods here take.
        catalogue: The target's items. Without it, items have no names or categories, and none is hidden.
    """

    def __init__(self, model: Model, catalogue: Catalogue | None = None) -> None:
        self.model, self.catalogue = model, catalogue or Catalogue()
        self._visible = np.ones(max(len(self.catalogue.names), model.size), bool)
        self._visible[self.catalogue.hidden] = False
        self._unscored = np.setdiff1d(self.catalogue.listed, np.flatnonzero(model.known))

    def top(
        self, users: UserVectors, options: Options, allowed: Mask | None = None, excluded: Rows | None = None
    ) -> tuple[CodeTable, Matrix]:
        """Makes each user's list.

        Args:
            users: Whom to list for. What they have already is left out.
            options: The page, the filters and the re-ranking.
            allowed: One more filter, by item code. Items past its end are not allowed.
            excluded: More items to leave out, with a row for each user.

        Returns:
            The items and their scores, each of users × `options.k`. NO_ITEM pads a list that is short.
        """
        passing = apply_filters(self._visible, self.catalogue, options)
        if allowed is not None:
            passing = passing & np.pad(allowed[: len(passing)], (0, max(len(passing) - len(allowed), 0)))
        stop = options.offset + options.k
        items, scores = self._retrieve(users, stop + (excluded.sizes.max() if excluded else 0), passing)
        for row in range(len(excluded)) if excluded else ():
            gone = np.isin(items[row], items_of(excluded, row))
            items[row, gone], order = -1, np.argsort(gone, kind="stable")
            items[row], scores[row] = items[row, order], scores[row, order]
        return np.ascontiguousarray(items[:, options.offset : stop]), scores[:, options.offset : stop]

    def recommend(self, users: UserVectors, options: Options, excluded: Rows | None = None) -> Page:
        """The lists that `top` makes for `users` under `options`, less `excluded`, with predicted ratings."""
        items, scores = self.top(users, options, excluded=excluded)
        return Page(items, scores, self.ratings(users, items))

    def predict(self, users: UserVectors, items: CodeTable) -> Page:
        """The scores and ratings of `items`, which has a row for each of the `users`. No filter applies."""
        return Page(items, self.model.scores(users, items), self.ratings(users, items))

    def ratings(self, users: UserVectors, items: CodeTable) -> Matrix:
        """The predicted ratings of `items`, which has a row for each of the `users`."""
        return self.model.ratings(users, items)

    def similar(self, domain: str, item: int, options: Options) -> tuple[Page, bool]:
        """Lists what goes with an item.

        Args:
            domain: The item's domain, which need not be the target.
            item: Its code. The item itself is never listed.
            options: The page, the filters and the re-ranking.

        Returns:
            One list, and whether the model could place the item. If it could not, it is the popular list.
        """
        fan = self.model.like(domain, item)
        itself = Rows.single(np.array([item], np.int32), np.zeros(1, np.float32))
        page = self.recommend(
            fan or self.model.encode({}), options, itself if domain == self.model.target else None
        )
        return page, fan is not None

    def explain(
        self, ratings: Mapping[str, Rows], item: int, only: Collection[str] | None = None
    ) -> Explanation | None:
        """Splits an item's score among one user's ratings.

        Args:
            ratings: The user's, by domain.
            item: The code of an item of the target.
            only: The domains whose ratings count, or None for all.

        Returns:
            The parts of the score, or None for an item that the model lacks.
        """
        known = 0 <= item < self.model.size and self.model.known[item]
        return self.model.explain(ratings, item, only) if known else None

    def _retrieve(self, users: UserVectors, depth: int, allowed: Mask) -> tuple[CodeTable, Matrix]:
        items, scores = self.model.top(users, depth, allowed[: self.model.size])
        for row in np.flatnonzero(items[:, -1] < 0).tolist() if len(self._unscored) else ():
            unseen = np.setdiff1d(self._unscored[allowed[self._unscored]], items_of(users.seen, row), True)
            places = np.flatnonzero(items[row] < 0)[: len(unseen)]
            items[row, places], scores[row, places] = unseen[: len(places)], np.nan
        return items, scores


def items_of(rows: Rows, row: int) -> Codes:
    """The items in one `row` of `rows`."""
    return rows.items[rows.indptr[row] : rows.indptr[row + 1]]
