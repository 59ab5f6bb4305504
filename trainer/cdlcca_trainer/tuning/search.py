"""Changes one setting at a time, and keeps a change only if it helps held-out users beyond noise."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cdlcca_models.kernels.arrays import Positions
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.measuring.metrics import standard_errors
from cdlcca_trainer.measuring.splits import Fold
from cdlcca_trainer.progress import Progress, silently
from cdlcca_trainer.tuning.evaluator import FoldEvaluator, PartName

_BEYOND_NOISE = 3.0  # standard errors; of some twenty candidates, one may pass 2 by luck
# Work is counted, not timed, so that the same ratings give the same settings. A unit is one source's map.
_COSTS: dict[PartName, float] = {"cross": 1, "own": 2, "tastes": 0.5, "factors": 0.5}
_BUDGET = 4  # in whole fits


class _Hyperparameter(NamedTuple):
    name: str
    ladder: tuple[float, ...]
    parts: tuple[PartName, ...]  # that read it: the first must gain, and the others must not lose


# The likeliest to matter come first, since the budget may not reach the last.
_HYPERPARAMETERS = (
    _Hyperparameter("ridge", (0.1, 0.3, 1.0, 3.0, 9.0, 27.0, 81.0), ("cross",)),
    _Hyperparameter("components", (8, 16, 32, 64, 128, 256), ("cross",)),
    _Hyperparameter("target_user_power", (0.0, 0.15, 0.35, 0.55, 0.75), ("cross",)),
    _Hyperparameter("loading_ridge", (20.0, 60.0, 200.0, 600.0, 2000.0), ("tastes",)),
    _Hyperparameter("factor_ridge", (2.0, 4.0, 8.0, 15.0, 30.0, 60.0), ("factors",)),
    _Hyperparameter("own_ridge", (0.15, 0.5, 1.5, 4.5, 15.0), ("own",)),
    _Hyperparameter("own_components", (16, 32, 64, 128, 256), ("own",)),
    _Hyperparameter("source_item_power", (0.0, 0.1, 0.25, 0.4, 0.55), ("cross", "own")),
    _Hyperparameter("source_user_power", (0.1, 0.3, 0.5, 0.7, 0.9), ("cross", "own")),
    _Hyperparameter("source_liking", (0.0, 0.15, 0.35, 0.6), ("cross", "own")),
    _Hyperparameter("own_user_power", (0.05, 0.25, 0.45, 0.65), ("own",)),
)


def users_to_tune_on(folds: Sequence[Fold]) -> Positions:
    """Returns two thirds of the held-out users of the `folds`. The others are kept for the report."""
    tested = (test.users for fold in folds for test in (fold.cold, fold.warm))
    users = np.unique(np.concatenate([np.empty(0, np.int64), *tested]))
    return users[np.arange(len(users)) % 3 > 0]


def tune(
    folds: Sequence[Fold],
    settings: FitSettings,
    fixed: Collection[str] = (),
    progress: Progress = silently,
) -> dict[str, Any]:
    """Searches for better settings.

    Args:
        folds: What to fit, and whom to judge on.
        settings: Where the search starts.
        fixed: The names of the settings to leave alone.
        progress: Is told the stage, and the fraction that is done.

    Returns:
        The settings that did clearly better than the given ones, by name.
    """
    if not folds:
        return {}
    with own_threads():
        search = _Search(folds, settings, progress)
        for hyperparameter in _HYPERPARAMETERS:
            if hyperparameter.name not in fixed and hyperparameter.parts[0] in search.costs:
                search.climb(hyperparameter)
    return search.changes


class _Search:
    def __init__(self, folds: Sequence[Fold], settings: FitSettings, progress: Progress) -> None:
        progress("Tuning", 0)
        self._settings, self._progress = settings, progress
        self._evaluators = [FoldEvaluator(fold, settings) for fold in folds]
        sources, rated = folds[0].sources, folds[0].target.scale is not None
        counts = {"cross": len(sources), "own": 1, "tastes": rated * len(sources), "factors": rated}
        self.costs = {name: cost * counts[name] for name, cost in _COSTS.items() if counts[name]}
        self._spent = sum(self.costs.values()) * len(folds)
        self._budget = (1 + _BUDGET) * self._spent
        self.changes: dict[str, Any] = {}

    def climb(self, hyperparameter: _Hyperparameter) -> None:
        """Up the ladder while that helps; if the first step does not, then down."""
        for rungs in _both_ways(hyperparameter.ladder, getattr(self._settings, hyperparameter.name)):
            for value in rungs:
                if not self._adopts(hyperparameter, value):
                    break
            if hyperparameter.name in self.changes:
                return

    def _adopts(self, hyperparameter: _Hyperparameter, value: float) -> bool:
        changes: dict[str, Any] = self.changes | {hyperparameter.name: value}
        settings, fits = (
            replace(self._settings, **changes),
            [evaluator.fitted for evaluator in self._evaluators],
        )
        for name in hyperparameter.parts:
            cost, found = self._cost(name, settings), np.empty((2, 0))
            if self._spent + cost * len(fits) > self._budget:
                return False
            for number, evaluator in enumerate(self._evaluators):
                self._progress(f"Tuning {hyperparameter.name}", self._spent / self._budget)
                self._spent += cost
                fits[number] = evaluator.refit(fits[number], name, settings)
                found = np.hstack([found, evaluator.improvement(fits[number], name)])
                if found[0].sum() < 0:  # most candidates lose, and show it on the first fold or two
                    return False
            beyond_noise = (standard_errors(found[0]) or 0) > _BEYOND_NOISE
            if name == hyperparameter.parts[0] and not (beyond_noise and found[1].sum() > 0):
                return False
        for evaluator, fitted in zip(self._evaluators, fits, strict=True):
            evaluator.adopt(fitted)
        self.changes = changes
        return True

    def _cost(self, name: PartName, settings: FitSettings) -> float:
        """More components cost more."""
        width = {"cross": "components", "own": "own_components"}.get(name)
        growth = getattr(settings, width) / max(getattr(self._settings, width), 1) if width else 1
        return self.costs[name] * max(growth, 0.5)


def _both_ways(ladder: Sequence[float], start: float) -> Iterator[list[float]]:
    yield [value for value in ladder if value > start]
    yield [value for value in reversed(ladder) if value < start]
