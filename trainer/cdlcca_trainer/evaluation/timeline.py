"""One pair on a timeline: trained on the past, refreshed at each step, and judged on what came next."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models import Model, Rows
from cdlcca_models.kernels.arrays import CodeTable, Positions, Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.settings import FitSettings
from cdlcca_models.trends import Window, refresh
from cdlcca_trainer.evaluation.names import NO_SOURCE, OURS, POPULARITY, TRENDING
from cdlcca_trainer.evaluation.runs import Run, user_frame
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.measuring.latest import user_numbers
from cdlcca_trainer.measuring.scoring import HeldOutPredictions, ModelPredictions
from cdlcca_trainer.measuring.splits import TestSet
from cdlcca_trainer.measuring.timeline import Timeline
from cdlcca_trainer.measuring.trending import TrendingLists, best_list

_HIDDEN_EVERY = 5  # One user in so many never shows a rating in the target, so that enough are cold.


@dataclass(frozen=True)
class _ListPredictions:
    """One list for everyone. Its predicted ratings are the items' means."""

    lists: TrendingLists
    number: int
    test: TestSet
    model: Model

    def ratings(self, items: Rows) -> Vector:
        return ModelPredictions(self.model, {}).ratings(items)

    def top(self, users: Positions) -> CodeTable:
        return self.lists.top(self.number, self.test.of(users))


def run_timeline(timeline: Timeline, settings: FitSettings) -> list[Run]:
    """Returns a run for each step of a pair's `timeline`.

    The one fit, under these `settings`, sees none of them.
    """
    source, target = timeline.domains
    hidden = np.sort(user_numbers(timeline.window.raters)[::_HIDDEN_EVERY])
    past, began = timeline.past(target).without(hidden), time.perf_counter()
    fitted = fit([timeline.past(source)], past, settings)
    seconds, runs = time.perf_counter() - began, []
    with own_threads():
        steps = list(timeline.steps(hidden, settings.seed))
        lists = [TrendingLists.at(step, past.raters) for step in steps]
        tests = {
            "cold": [step.cold.with_ratings_in([source.name]) for step in steps],
            "warm": [step.warm for step in steps],
        }
        best = {start: _best(lists, each) for start, each in tests.items()}
        for number, step in enumerate(steps):
            model, frames = refresh(fitted.model, _of_domains(step.window, fitted.model)), {}
            for start, test in ((start, each[number]) for start, each in tests.items()):
                algorithms: dict[str, HeldOutPredictions] = {
                    OURS: ModelPredictions(model, test.ratings),
                    NO_SOURCE: ModelPredictions(model, test.ratings, [target.name]),
                    TRENDING: _ListPredictions(lists[number], best[start], test, model),
                    POPULARITY: _ListPredictions(lists[number], -1, test, model),
                }
                for name, predictions in algorithms.items():
                    frames[start, name] = user_frame(predictions, test, number)
            runs.append(Run(frames, {}, 0, seconds, fitted.correlations.get(source.name), starts=step.time))
    return runs


def _of_domains(window: Window, model: Model) -> Window:
    return replace(window, ratings={name: window.ratings[name] for name in model.domains})


def _best(lists: Sequence[TrendingLists], tests: Sequence[TestSet]) -> int:
    return best_list([each.ndcg(test) for each, test in zip(lists, tests, strict=True)])
