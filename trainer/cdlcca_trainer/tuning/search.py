"""Changes one setting at a time, and keeps a change only if held-out users show a gain beyond noise."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.measuring.metrics import standard_errors
from cdlcca_trainer.measuring.splits import Fold
from cdlcca_trainer.progress import Progress, silently
from cdlcca_trainer.tuning.bench import Bench, PartName

_BEYOND_NOISE = 3.0  # standard errors; of some twenty candidates, one may pass 2 by luck
# Work is counted, not timed, so that the same ratings give the same settings. A unit is one source's map.
_COSTS: dict[PartName, float] = {"cross": 1, "own": 2, "tastes": 0.5, "factors": 0.5}
_BUDGET = 4  # in whole fits


class _Knob(NamedTuple):
    name: str
    ladder: tuple[float, ...]
    parts: tuple[PartName, ...]  # that read it: the first must gain, and the others must not lose


# The likeliest to matter come first, since the budget may not reach the last.
_KNOBS = (
    _Knob("ridge", (0.1, 0.3, 1.0, 3.0, 9.0, 27.0, 81.0), ("cross",)),
    _Knob("components", (8, 16, 32, 64, 128, 256), ("cross",)),
    _Knob("target_user_power", (0.0, 0.15, 0.35, 0.55, 0.75), ("cross",)),
    _Knob("loading_ridge", (20.0, 60.0, 200.0, 600.0, 2000.0), ("tastes",)),
    _Knob("factor_ridge", (2.5, 5.0, 10.0, 20.0, 40.0), ("factors",)),
    _Knob("own_ridge", (0.15, 0.5, 1.5, 4.5, 15.0), ("own",)),
    _Knob("own_components", (16, 32, 64, 128, 256), ("own",)),
    _Knob("source_item_power", (0.0, 0.1, 0.25, 0.4, 0.55), ("cross", "own")),
    _Knob("source_user_power", (0.1, 0.3, 0.5, 0.7, 0.9), ("cross", "own")),
    _Knob("source_liking", (0.0, 0.15, 0.35, 0.6), ("cross", "own")),
    _Knob("own_user_power", (0.05, 0.25, 0.45, 0.65), ("own",)),
)


def tune(
    sources: Sequence[DomainData],
    folds: Sequence[Fold],
    settings: FitSettings,
    fixed: Collection[str] = (),
    progress: Progress = silently,
) -> dict[str, Any]:
    """The settings that did better than the given ones. Those named in `fixed` are left alone."""
    if not folds:
        return {}
    with own_threads():
        search = _Search(sources, folds, settings, progress)
        for knob in _KNOBS:
            if knob.name not in fixed and knob.parts[0] in search.costs:
                search.turn(knob)
    return search.changes


class _Search:
    def __init__(
        self, sources: Sequence[DomainData], folds: Sequence[Fold], settings: FitSettings, progress: Progress
    ) -> None:
        progress("Tuning", 0)
        self._settings, self._progress = settings, progress
        self._benches = [Bench(sources, fold, settings) for fold in folds]
        rated = folds[0].target.scale is not None
        counts = {"cross": len(sources), "own": 1, "tastes": rated * len(sources), "factors": rated}
        self.costs = {name: cost * counts[name] for name, cost in _COSTS.items() if counts[name]}
        self._spent = sum(self.costs.values()) * len(folds)
        self._budget = (1 + _BUDGET) * self._spent
        self.changes: dict[str, Any] = {}

    def turn(self, knob: _Knob) -> None:
        """Up the ladder while that helps; if the first step does not, then down."""
        for rungs in _both_ways(knob.ladder, getattr(self._settings, knob.name)):
            for value in rungs:
                if not self._adopts(knob, value):
                    break
            if knob.name in self.changes:
                return

    def _adopts(self, knob: _Knob, value: float) -> bool:
        changes: dict[str, Any] = self.changes | {knob.name: value}
        settings, fits = replace(self._settings, **changes), [bench.parts for bench in self._benches]
        for name in knob.parts:
            cost, found = self._cost(name, settings), np.empty((2, 0))
            if self._spent + cost * len(fits) > self._budget:
                return False
            for number, bench in enumerate(self._benches):
                self._progress(f"Tuning {knob.name}", self._spent / self._budget)
                self._spent += cost
                fits[number] = bench.refit(fits[number], name, settings)
                found = np.hstack([found, bench.improvement(fits[number], name)])
                if found[0].sum() < 0:  # most candidates lose, and show it on the first fold or two
                    return False
            beyond_noise = (standard_errors(found[0]) or 0) > _BEYOND_NOISE
            if name == knob.parts[0] and not (beyond_noise and found[1].sum() > 0):
                return False
        for bench, parts in zip(self._benches, fits, strict=True):
            bench.adopt(parts)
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
