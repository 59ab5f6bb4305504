"""What every algorithm does: choose its settings on validation users, and then fit and answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.kernels.arrays import CodeTable, Matrix, Positions, Vector
from cdlcca_models.kernels.pairs import dense_on
from cdlcca_models.ranking import Ranker
from cdlcca_trainer.evaluation.judging import Answers, loss
from cdlcca_trainer.evaluation.protocol import Exam, Question
from cdlcca_trainer.measuring.metrics import DEPTH

Choice = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    warm: Answers  # from the source and the revealed ratings
    cold: Answers  # from the source alone
    correlations: Vector | None = None
    without_source: "Fit | None" = None
    fits: int = 1  # that this took


class Algorithm(ABC):
    grid: Iterable[Choice] = ({},)

    def choose(self, validation: Exam) -> Choice:
        question = validation.question
        return min(self.grid, key=lambda choice: loss(self.fit(question, choice).warm, validation))

    @abstractmethod
    def fit(self, question: Question, choice: Choice) -> Fit: ...


@dataclass(frozen=True)
class Factors:
    """The baselines' answers: score = prior + user · item, and rating = base + slope · score."""

    question: Question
    prior: Vector
    users: Matrix
    items: Matrix
    base: Vector | float = 0.0
    slope: float = 1.0

    @classmethod
    def impersonal(cls, question: Question, prior: Vector, base: float, slope: float) -> "Factors":
        users, items = (np.zeros((len(rows), 0), np.float32) for rows in (question.users, prior))
        return cls(question, prior, users, items, base, slope)

    def ratings(self, items: Rows) -> Vector:
        scores = self.prior[items.items] + dense_on(self.users, np.ascontiguousarray(self.items), items)
        ratings = np.broadcast_to(self.base, len(items))[items.owners] + self.slope * scores
        clipped: Vector = np.clip(ratings, *self.question.target.scale or (None, None))
        return clipped

    def top(self, users: Positions) -> CodeTable:
        known, seen = self.question.target.raters > 0, self.question.revealed.take(users)
        ranker = Ranker.build([self.prior[:, None], self.items], Rows.empty(len(known)), known)
        vectors = np.column_stack([np.ones(len(users), np.float32), self.users[users]])
        return ranker.top(vectors, seen.with_values(np.zeros_like(seen.values)), DEPTH, known)[0]
