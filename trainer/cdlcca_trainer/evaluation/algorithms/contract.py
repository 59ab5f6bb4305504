"""What every algorithm does: choose its settings on validation users, and then fit and answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.kernels.arrays import CodeTable, Matrix, Positions, Vector
from cdlcca_models.kernels.pairs import dense_on
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Ranker
from cdlcca_trainer.evaluation.protocol import MOST_USERS_RANKED, TrainSet
from cdlcca_trainer.measuring.metrics import DEPTH
from cdlcca_trainer.measuring.scoring import HeldOutPredictions, score
from cdlcca_trainer.measuring.splits import Fold

Choice = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    """What one fitted algorithm predicts for a fold's users, warm and cold."""

    warm: HeldOutPredictions  # from the source and the revealed ratings
    cold: HeldOutPredictions  # from the source alone
    correlations: Vector | None = None
    without_source: "Fit | None" = None
    fits: int = 1  # that this took


def loss(predictions: HeldOutPredictions, validation: Fold) -> float:
    """Returns the loss of `predictions` on a `validation` fold, by which a baseline is tuned.

    It is the paper's squared error, or minus the NDCG if the target has no scale.
    """
    if validation.target.scale:
        return float(score(predictions, validation.warm, most_lists=0).squared_error.sum())
    return -float(np.nansum(score(predictions, validation.warm, MOST_USERS_RANKED).ndcg))


class Algorithm(ABC):
    """One of the methods that an evaluation compares. `grid` holds the settings that it may choose."""

    grid: Iterable[Choice] = ({},)

    def choose(self, validation: Fold) -> Choice:
        """Returns the settings in `grid` that have the least loss on the `validation` fold."""
        train = TrainSet.of(validation)
        return min(self.grid, key=lambda choice: loss(self.fit(train, choice).warm, validation))

    @abstractmethod
    def fit(self, train: TrainSet, choice: Choice) -> Fit:
        """Fits to `train` under the settings in `choice`, and returns the predictions."""


@dataclass(frozen=True)
class FactorPredictions:
    """The baselines' predictions: score = prior + user · item, and rating = base + slope · score."""

    train: TrainSet
    prior: Vector
    users: Matrix
    items: Matrix
    base: Vector | float = 0.0
    slope: float = 1.0

    @classmethod
    def impersonal(cls, train: TrainSet, prior: Vector, base: float, slope: float) -> "FactorPredictions":
        """Returns predictions for the users of `train` in which everyone's score is the `prior`.

        `base` and `slope` turn a score into a rating.
        """
        users, items = (np.zeros((len(rows), 0), np.float32) for rows in (train.users, prior))
        return cls(train, prior, users, items, base, slope)

    def ratings(self, items: Rows) -> Vector:
        """Returns a predicted rating for each entry of `items`, clipped to the scale."""
        scores = self.prior[items.items] + dense_on(self.users, np.ascontiguousarray(self.items), items)
        ratings = np.broadcast_to(self.base, len(items))[items.owners] + self.slope * scores
        clipped: Vector = np.clip(ratings, *self.train.target.scale or (None, None))
        return clipped

    def top(self, users: Positions) -> CodeTable:
        """Returns the best ten items of the `users` in these rows, without their revealed ones."""
        known, seen = self.train.target.raters > 0, self.train.revealed.take(users)
        decoders = {"prior": DenseDecoder.whole(self.prior[:, None]), "items": DenseDecoder.whole(self.items)}
        vectors = np.column_stack([np.ones(len(users), np.float32), self.users[users]])
        return Ranker.build(decoders, len(known)).top(vectors, [], seen, DEPTH, known)[0]
