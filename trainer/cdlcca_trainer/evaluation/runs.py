"""One algorithm on one fold of one pair: the unit of work that runs in parallel."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice
from cdlcca_trainer.evaluation.names import NO_SOURCE
from cdlcca_trainer.evaluation.protocol import MOST_USERS_RANKED, EvaluationProtocol, TrainSet, split
from cdlcca_trainer.measuring.scoring import HeldOutPredictions, ModelPredictions, score
from cdlcca_trainer.measuring.splits import TestSet

_AMOUNTS, _VARIED_USERS = (0.0, 0.1, 0.2, 0.4, 0.7, 1.0), 500


@dataclass(frozen=True)
class Task:
    """One algorithm to run on one fold of one pair, with the `name` that results give it."""

    source: DomainData
    target: DomainData
    fold: int
    name: str
    algorithm: Algorithm


@dataclass(frozen=True)
class Run:
    """What one task found: each user's metrics, the settings that it chose, and the time that it took."""

    metrics: dict[tuple[str, str], pd.DataFrame]  # by start and algorithm; a row a user
    choice: Choice
    choice_seconds: float
    fit_seconds: float
    correlations: Vector | None
    variety: Sequence[dict[str, Any]] = ()  # what each amount of novelty and diversity gives new users
    starts: int = 0  # when a step of a timeline starts, in microseconds


def run(task: Task, protocol: EvaluationProtocol, threads: int) -> Run:
    """Tunes, fits and measures a `task` under a `protocol`, on at most so many `threads`."""
    with own_threads(threads):
        validation, test = split(task.source, task.target, protocol, task.fold)
        began = time.perf_counter()
        choice = task.algorithm.choose(validation)
        chosen = time.perf_counter()
        fit = task.algorithm.fit(TrainSet.of(test), choice)
        fit_seconds = (time.perf_counter() - chosen) / fit.fits

        frames = {}
        for name, each in {task.name: fit, NO_SOURCE: fit.without_source}.items():
            for start, predictions in {"warm": each.warm, "cold": each.cold}.items() if each else ():
                frames[start, name] = user_frame(predictions, test.warm, task.fold)
        served = fit.cold if isinstance(fit.cold, ModelPredictions) and not task.fold else None
        variety = list(_variety(served, test.warm)) if served else []
    return Run(frames, choice, chosen - began, fit_seconds, fit.correlations, variety)


def user_frame(predictions: HeldOutPredictions, test: TestSet, fold: int) -> pd.DataFrame:
    """Returns a row for each user of a pair's `test`: the `fold`, what was known, and how
    the `predictions` did.
    """
    source, target = (rows.sizes for rows in test.ratings.values())
    profiles = {"user": test.users, "fold": fold, "source_ratings": source, "target_ratings": target}
    return pd.DataFrame(profiles | score(predictions, test, MOST_USERS_RANKED)._asdict())


def _variety(predictions: ModelPredictions, test: TestSet) -> Iterator[dict[str, Any]]:
    for control, amount in product(("novelty", "diversity"), _AMOUNTS):
        options = predictions.options.model_copy(update={control: amount})
        found = score(replace(predictions, options=options), test, _VARIED_USERS)
        if len(judged := found.ndcg[~np.isnan(found.ndcg)]):
            yield {"control": control, "amount": amount, "ndcg": judged.mean(), "coverage": found.coverage[0]}
