"""The one way in which predictions are held against hidden ratings, user by user."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from cdlcca_models import NO_ITEM, Model, Rows
from cdlcca_models.kernels.arrays import CodeTable, Doubles, Positions, Vector
from cdlcca_models.recommending import Options, Recommender
from cdlcca_trainer.measuring.metrics import DEPTH, hits, ndcg
from cdlcca_trainer.measuring.splits import TestSet


class HeldOutPredictions(Protocol):
    """What a model or a baseline says of a test's users."""

    def ratings(self, items: Rows) -> Vector:
        """Returns a predicted rating for each entry of `items`, whose values are zeros."""

    def top(self, users: Positions) -> CodeTable:
        """Returns the best ten items of the `users` in these rows, without those that they
        are known to have.
        """


@dataclass(frozen=True)
class ModelPredictions:
    """The predictions that a `model` would serve, from the `known` ratings in `only` some domains, or all."""

    model: Model
    known: Mapping[str, Rows]
    only: Collection[str] | None = None
    options: Options = field(default_factory=lambda: Options(k=DEPTH))

    def ratings(self, items: Rows) -> Vector:
        """Returns the model's predicted rating for each entry of `items`."""
        assert self.model.predictor is not None
        users = self.model.encode(self.known, len(items), self.only)
        return self.model.predictor.predict_on(users.rating_features, items)

    def top(self, users: Positions) -> CodeTable:
        """Returns the lists that a `Recommender` makes for the `users` in these rows."""
        known = {domain: rows.take(users) for domain, rows in self.known.items()}
        vectors = self.model.encode(known, len(users), self.only)
        return Recommender(self.model).top(vectors, self.options)[0]


class UserMetrics(NamedTuple):
    """Arrays with a value for each user. A user whose list was not judged has NaN for NDCG and recall.

    Attributes:
        rated: The number of their hidden ratings that have a value.
        squared_error: Summed over those.
        absolute_error: Likewise.
        ndcg: NDCG@10.
        recall: The share of their liked items that are in their top ten.
        coverage: The share of the catalogue that is in some judged list of their test.
    """

    rated: Doubles
    squared_error: Doubles
    absolute_error: Doubles
    ndcg: Doubles
    recall: Doubles
    coverage: Doubles

    @classmethod
    def join(cls, tests: Sequence["UserMetrics"]) -> "UserMetrics":
        """Returns the users of all the `tests`, one test below the other."""
        return cls(*np.hstack([np.empty((len(cls._fields), 0)), *tests]))


def score(predictions: HeldOutPredictions, test: TestSet, most_lists: int | None = None) -> UserMetrics:
    """Measures the `predictions` on a `test`. With `most_lists`, only so many users' lists are judged."""
    ranked = np.sort(np.random.default_rng(0).permutation(len(test))[:most_lists])
    liked, ranking = test.liked.take(ranked), np.full((3, len(test)), np.nan)
    top = predictions.top(ranked) if len(ranked) else np.empty((0, DEPTH), np.int32)
    ranking[:2, ranked] = (
        ndcg(liked, top),
        hits(liked, top).sum(1) / np.where(liked.sizes, liked.sizes, np.nan),
    )
    ranking[2] = len(np.unique(top[top != NO_ITEM])) / max(test.items, 1)
    errors = rating_errors(predictions, test)
    terms = np.ones_like(errors.values), errors.values**2, np.abs(errors.values)
    return UserMetrics(*(sum_by_user(errors, term) for term in terms), *ranking)


def rating_errors(predictions: HeldOutPredictions, test: TestSet) -> Rows:
    """Returns the prediction less the truth, for each of the `test`'s hidden ratings that has a value."""
    truth = test.truth.rated()
    blank = Rows(truth.indptr, truth.items, np.zeros_like(truth.values))
    return blank.with_values(predictions.ratings(blank) - truth.values) if len(truth.items) else blank


def sum_by_user(rows: Rows, values: np.ndarray) -> Doubles:
    """Returns each row's sum of `values`, which has one for each entry of the `rows`."""
    return np.bincount(rows.owners, values, len(rows)).astype(np.float64)
