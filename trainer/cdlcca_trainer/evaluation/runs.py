"""One algorithm on one fold of one pair: the unit of work that runs in parallel."""

import time
from dataclasses import dataclass

import pandas as pd

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice
from cdlcca_trainer.evaluation.names import NO_SOURCE
from cdlcca_trainer.evaluation.protocol import MOST_USERS_RANKED, Protocol, TrainSet, split
from cdlcca_trainer.measuring.scoring import score


@dataclass(frozen=True)
class Task:
    source: DomainData
    target: DomainData
    fold: int
    name: str
    algorithm: Algorithm


@dataclass(frozen=True)
class Run:
    metrics: dict[tuple[str, str], pd.DataFrame]  # by start and algorithm; a row a user
    choice: Choice
    choice_seconds: float
    fit_seconds: float
    correlations: Vector | None


def run(task: Task, protocol: Protocol, threads: int) -> Run:
    with own_threads(threads):
        validation, test = split(task.source, task.target, protocol, task.fold)
        began = time.perf_counter()
        choice = task.algorithm.choose(validation)
        chosen = time.perf_counter()
        fit = task.algorithm.fit(TrainSet.of(test), choice)
        fit_seconds = (time.perf_counter() - chosen) / fit.fits

        profiles = {
            "user": test.warm.users,
            "fold": task.fold,
            "source_ratings": test.warm.ratings[task.source.name].sizes,
            "target_ratings": TrainSet.of(test).revealed.sizes,
        }
        frames = {}
        for name, each in {task.name: fit, NO_SOURCE: fit.without_source}.items():
            for start, predictions in {"warm": each.warm, "cold": each.cold}.items() if each else ():
                metrics = score(predictions, test.warm, MOST_USERS_RANKED)
                frames[start, name] = pd.DataFrame(profiles | metrics._asdict())
    return Run(frames, choice, chosen - began, fit_seconds, fit.correlations)
