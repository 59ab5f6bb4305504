"""How a model did on the latest ratings, refreshed at every step, beside the best trending list."""

from collections.abc import Sequence

import numpy as np

from cdlcca_models import Model
from cdlcca_models.kernels.arrays import Doubles, Positions
from cdlcca_models.kernels.threads import over_items
from cdlcca_models.trends import refresh
from cdlcca_trainer.measuring.metrics import ndcg
from cdlcca_trainer.measuring.report import Report, make_report
from cdlcca_trainer.measuring.splits import Fold, TestSet
from cdlcca_trainer.measuring.timeline import Step, Timeline
from cdlcca_trainer.measuring.trending import TrendingLists


def report_on_steps(
    timeline: Timeline,
    model: Model,
    steps: Sequence[Step],
    lists: Sequence[TrendingLists],
    best: int,
    users: Positions,
) -> Report:
    """Measures a model on a timeline.

    Args:
        timeline: The timeline.
        model: A fit on the ratings before its steps, with the weights of its live terms.
        steps: The steps.
        lists: The trending lists at each.
        best: The number of the list to beat.
        users: The users to measure.
    """

    def trending(tests: Sequence[TestSet]) -> Doubles:
        return np.concatenate(
            [ndcg(test.liked, each.top(best, test)) for each, test in zip(lists, tests, strict=True)]
        )

    *sources, target = timeline.domains
    folds = [Fold(sources, target, step.cold, step.warm).of_users(users) for step in steps]
    models = over_items(lambda step: refresh(model, step.window), steps)
    report = make_report(sources, target, models, folds, trending)
    verdicts = {"cold": report["cold"]["verdict"], "warm": report["warm"]["verdict"]}
    fallback = [kind for kind, verdict in verdicts.items() if verdict == "worse than popularity"]
    return {**report, "split": "time", "fallback": fallback}
