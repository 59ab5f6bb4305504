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
from cdlcca_trainer.measuring.scoring import Predictions, score
from cdlcca_trainer.measuring.splits import Fold

Choice = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    warm: Predictions  # from the source and the revealed ratings
    cold: Predictions  # from the source alone
    correlations: Vector | None = None
    without_source: "Fit | None" = None
    fits: int = 1  # that this took


def loss(predictions: Predictions, validation: Fold) -> float:
    """What a baseline's settings are chosen by: the paper's squared error, or NDCG if there is no scale."""
    if validation.target.scale:
        return float(score(predictions, validation.warm, most_lists=0).squared_error.sum())
    return -float(np.nansum(score(predictions, validation.warm, MOST_USERS_RANKED).ndcg))


class Algorithm(ABC):
    grid: Iterable[Choice] = ({},)

    def choose(self, validation: Fold) -> Choice:
        train = TrainSet.of(validation)
        return min(self.grid, key=lambda choice: loss(self.fit(train, choice).warm, validation))

    @abstractmethod
    def fit(self, train: TrainSet, choice: Choice) -> Fit: ...


@dataclass(frozen=True)
class Factors:
    """The baselines' predictions: score = prior + user · item, and rating = base + slope · score."""

    train: TrainSet
    prior: Vector
    users: Matrix
    items: Matrix
    base: Vector | float = 0.0
    slope: float = 1.0

    @classmethod
    def impersonal(cls, train: TrainSet, prior: Vector, base: float, slope: float) -> "Factors":
        users, items = (np.zeros((len(rows), 0), np.float32) for rows in (train.users, prior))
        return cls(train, prior, users, items, base, slope)

    def ratings(self, items: Rows) -> Vector:
        scores = self.prior[items.items] + dense_on(self.users, np.ascontiguousarray(self.items), items)
        ratings = np.broadcast_to(self.base, len(items))[items.owners] + self.slope * scores
        clipped: Vector = np.clip(ratings, *self.train.target.scale or (None, None))
        return clipped

    def top(self, users: Positions) -> CodeTable:
        known, seen = self.train.target.raters > 0, self.train.revealed.take(users)
        decoders = {"prior": DenseDecoder.whole(self.prior[:, None]), "items": DenseDecoder.whole(self.items)}
        vectors = np.column_stack([np.ones(len(users), np.float32), self.users[users]])
        return Ranker.build(decoders, len(known)).top(vectors, [], seen, DEPTH, known)[0]
