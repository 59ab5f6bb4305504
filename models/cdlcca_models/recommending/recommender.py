"""The one way from a model to a list: filter, retrieve, re-rank, and keep to the quota."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTable, Mask, Matrix
from cdlcca_models.kernels.products import add
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.model import Explanation, Model
from cdlcca_models.recommending.catalogue import Catalogue
from cdlcca_models.recommending.filters import ItemFilter
from cdlcca_models.recommending.options import Options
from cdlcca_models.recommending.reranking import Reranker, pool_size
from cdlcca_models.recommending.retrieval import Candidates, Retriever, ScanDepth
from cdlcca_models.recommending.rules import OptionError, Quota, check_rules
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
        catalogue: The target's items. Without it, items have no names or attributes, and none is hidden.
    """

    def __init__(self, model: Model, catalogue: Catalogue | None = None) -> None:
        self.model, self.catalogue = model, catalogue or Catalogue()
        self.rerank = Reranker(model).rerank
        self._filter = ItemFilter(self.catalogue, max(self.catalogue.size, model.size))
        unscored = self.catalogue.listed.copy()
        unscored[: model.size] &= ~model.known[: len(unscored)]
        self._retriever = Retriever(model, np.flatnonzero(unscored).astype(np.int32))
        self._scan_depths = defaultdict[object, ScanDepth](ScanDepth)  # for each kind of request

    @property
    def predicts_ratings(self) -> bool:
        """False for a target with no scale."""
        return self.model.predictor is not None

    def has_score(self, item: int) -> bool:
        """Returns whether the model can score the `item` with that code."""
        return 0 <= item < self.model.size and bool(self.model.known[item])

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

        Raises:
            OptionError: If a rule names an attribute that no item has, or there are no ratings to filter by.
        """
        check_options(options, self)
        first, stop = options.offset, options.offset + options.k
        if not (options.max_per or pool_size(options) or options.min_rating is not None):
            items, scores = self._retriever.top(
                _without(users, excluded), stop, self._filter.passing(options, allowed)
            )
            return np.ascontiguousarray(items[:, first:]), scores[:, first:]

        items = np.full((len(users), options.k), NO_ITEM, np.int32)
        scores, quota = np.full(items.shape, np.nan, np.float32), Quota(options.max_per)
        admit = quota.admitter(self.catalogue)
        for row, candidates in enumerate(self.candidates(users, options, quota, allowed, excluded)):
            quota.clear()
            admitted = (each for each in self.rerank(candidates, options) if admit(each[0]))
            if page := list(islice(admitted, first, stop)):
                items[row, : len(page)], scores[row, : len(page)] = zip(*page, strict=True)
        return items, scores

    def candidates(
        self,
        users: UserVectors,
        options: Options,
        quota: Quota,
        allowed: Mask | None = None,
        excluded: Rows | None = None,
        least: int = 0,
    ) -> Iterator[Candidates]:
        """Returns each user's items that pass the filters, best first.

        The other arguments are those of `top`.

        A stream may skip items that the `quota`, as it stands when they are reached, would turn away. `least`
        is how far each will be read, whatever the page.
        """

        def rated_highly(users: UserVectors, items: CodeTable) -> Mask:
            return self.ratings(users, items) >= np.float32(np.clip(options.min_rating or 0, -1e30, 1e30))

        by_rating = options.min_rating is not None and self.predicts_ratings
        head = max(pool_size(options), least)
        scan = self._scan_depths[bool(options.max_per), by_rating, head]
        depth = scan.for_page(max(options.offset + options.k, head), len(users))
        return self._retriever.streams(
            _without(users, excluded),
            depth,
            self._filter.passing(options, allowed),
            rated_highly if by_rating else None,
            lambda: quota.barred(self.catalogue),
            scan.fell_short,
        )

    def recommend(self, users: UserVectors, options: Options, excluded: Rows | None = None) -> Page:
        """Returns the lists that `top` makes for `users` under `options`, less `excluded`,
        with predicted ratings.
        """
        items, scores = self.top(users, options, excluded=excluded)
        return Page(items, scores, self.ratings(users, items))

    def predict(self, users: UserVectors, items: CodeTable) -> Page:
        """Returns the scores and ratings of `items`, which has a row for each of the `users`.

        No filter applies.
        """
        return Page(items, self.model.scores(users, items), self.ratings(users, items))

    def ratings(self, users: UserVectors, items: CodeTable) -> Matrix:
        """Returns the predicted ratings of `items`, which has a row for each of the `users`."""
        return self.model.ratings(users, items)

    def similar(
        self, basket: Mapping[str, Codes], options: Options, user: UserVectors | None = None
    ) -> tuple[Page, bool]:
        """Lists what goes with some items.

        Args:
            basket: Their codes by domain, which need not be the target. They are never listed.
            options: The page, the filters and the re-ranking.
            user: One user, whose items are left out too.

        Returns:
            One list, and whether the model could place any of the items. If not, it is the popular list.
        """
        fan = self.model.like(basket)
        none = np.empty(0, np.int32)
        had = np.r_[basket.get(self.model.target, none), user.seen.items if user else none]
        excluded = Rows.single(had, np.zeros(len(had), np.float32)) if len(had) else None
        return self.recommend(fan or self.model.encode({}), options, excluded), fan is not None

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
        return self.model.explain(ratings, item, only) if self.has_score(item) else None


def _without(users: UserVectors, excluded: Rows | None) -> UserVectors:
    return replace(users, seen=add(users.seen, excluded)) if excluded else users


def check_options(options: Options, *recommenders: Recommender) -> None:
    """Raises an OptionError for any of the `options` that applies to none of the `recommenders`."""
    if options.where or options.max_per:
        check_rules(options.where, options.max_per, [each.catalogue for each in recommenders])
    if options.min_rating is not None and not any(each.predicts_ratings for each in recommenders):
        targets = " or ".join(each.model.target for each in recommenders)
        raise OptionError(f"min_rating needs predicted ratings, and there are none in {targets}.")
