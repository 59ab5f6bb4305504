"""What an algorithm gives, and how that is held against the hidden ratings, user by user."""

from typing import NamedTuple, Protocol

import numpy as np

from cdlcca_models import NO_ITEM, Rows
from cdlcca_models.kernels.arrays import CodeTable, Doubles, Positions, Vector
from cdlcca_trainer.evaluation.protocol import Exam
from cdlcca_trainer.measuring.metrics import hits, ndcg


class Answers(Protocol):
    """For a question's users."""

    def ratings(self, items: Rows) -> Vector:
        """A prediction for each entry. The entries' values are zeros."""

    def top(self, users: Positions) -> CodeTable:
        """These users' best ten items, among those that were not revealed."""


class Marks(NamedTuple):
    """For each user. NaN where a user's list was not judged."""

    rated: Doubles  # the number of hidden ratings that have a value
    squared_error: Doubles  # summed over those
    absolute_error: Doubles
    ndcg: Doubles
    recall: Doubles


def judge(answers: Answers, exam: Exam) -> tuple[Marks, float]:
    """The marks, and the share of the catalogue that is in some judged list."""
    trial = exam.fold.warm
    liked, top = trial.liked.take(exam.ranked), answers.top(exam.ranked)
    ranking = np.full((2, len(trial)), np.nan)
    ranking[:, exam.ranked] = (
        ndcg(liked, top),
        hits(liked, top).sum(1) / np.where(liked.sizes, liked.sizes, np.nan),
    )
    coverage = len(np.unique(top[top != NO_ITEM])) / max(int(np.count_nonzero(exam.fold.target.raters)), 1)
    return Marks(*_errors(answers, trial.truth.rated()), *ranking), float(coverage)


def loss(answers: Answers, exam: Exam) -> float:
    """What a baseline's settings are chosen by: the paper's squared error, or NDCG if there is no scale."""
    if exam.fold.target.scale:
        return float(_errors(answers, exam.fold.warm.truth.rated())[1].sum())
    return -float(np.nansum(judge(answers, exam)[0].ndcg))


def _errors(answers: Answers, truth: Rows) -> list[Doubles]:
    blank = truth.with_values(np.zeros_like(truth.values))
    errors = answers.ratings(blank) - truth.values if len(truth.items) else blank.values
    terms = np.ones_like(errors), errors**2, np.abs(errors)
    return [np.bincount(truth.owners, term, len(truth)).astype(np.float64) for term in terms]
