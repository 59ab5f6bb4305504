"""One algorithm on one fold of one pair: the unit of work that runs in parallel."""

import time
from dataclasses import dataclass

import pandas as pd

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice
from cdlcca_trainer.evaluation.judging import judge
from cdlcca_trainer.evaluation.names import NO_SOURCE
from cdlcca_trainer.evaluation.protocol import Protocol, split


@dataclass(frozen=True)
class Task:
    source: DomainData
    target: DomainData
    fold: int
    name: str
    algorithm: Algorithm


@dataclass(frozen=True)
class Run:
    marks: dict[tuple[str, str], pd.DataFrame]  # by start and algorithm; a row a user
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
        fit = task.algorithm.fit(test.question, choice)
        fit_seconds = (time.perf_counter() - chosen) / fit.fits

        profiles = {
            "user": test.fold.users,
            "fold": task.fold,
            "source_ratings": test.fold.warm.ratings[task.source.name].sizes,
            "target_ratings": test.question.revealed.sizes,
        }
        frames = {}
        for name, each in {task.name: fit, NO_SOURCE: fit.without_source}.items():
            for start, answers in {"warm": each.warm, "cold": each.cold}.items() if each else ():
                marks, coverage = judge(answers, test)
                frames[start, name] = pd.DataFrame({**profiles, **marks._asdict(), "coverage": coverage})
    return Run(frames, choice, chosen - began, fit_seconds, fit.correlations)
