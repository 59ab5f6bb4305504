"""From users' metrics to figures with 95% intervals, and paired tests.

The user is the unit of chance, since one person's errors go together.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cdlcca_models.kernels.arrays import Doubles
from cdlcca_trainer.evaluation.names import OURS
from cdlcca_trainer.measuring.metrics import NORMAL_95, Interval, relative_lift, standard_errors

MetricFrames = Mapping[str, pd.DataFrame]  # by algorithm

# Each measure is (Σ its column / the number of cases) ^ its power.
_MEASURES = {
    "rmse": ("squared_error", 0.5),
    "mae": ("absolute_error", 1),
    "ndcg": ("ndcg", 1),
    "recall": ("recall", 1),
}


def compare(metrics: MetricFrames) -> dict[str, Any]:
    """Returns each algorithm's figures, and CD-LCCA's relative difference from each of the others."""
    return {
        "users": len(metrics[OURS]),
        "algorithms": {
            name: {measure: _figure(frame, measure) for measure in _MEASURES}
            for name, frame in metrics.items()
        },
        "differences": {
            name: {measure: _difference(metrics[OURS], frame, measure) for measure in _MEASURES}
            for name, frame in metrics.items()
            if name != OURS
        },
    }


def over_folds(frame: pd.DataFrame, column: str) -> Interval:
    """Returns the mean and the 95% interval of a `column` of `frame` that has one share for each fold."""
    values = frame.groupby("fold")[column].first().to_numpy()
    if len(values) < 2:
        return Interval(mean=float(values.sum()), low=0, high=1)
    mean = float(values.mean())
    margin = float(special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Interval(mean=mean, low=max(mean - margin, 0), high=min(mean + margin, 1))


def correlations(errors: Mapping[str, Doubles]) -> dict[str, dict[str, dict[str, float] | None]]:
    """Returns Pearson's r between each two algorithms' `errors`, with its p-value."""

    def between(one: Doubles, other: Doubles) -> dict[str, float] | None:
        if len(one) < 3 or not (np.ptp(one) and np.ptp(other)):
            return None
        r = float(np.corrcoef(one, other)[0, 1])
        return {"r": r, "p": float(special.betainc((len(one) - 2) / 2, 0.5, max(1 - r**2, 0)))}

    return {name: {other: between(errors[name], errors[other]) for other in errors} for name in errors}


def _terms(frame: pd.DataFrame, measure: str) -> tuple[Doubles, Doubles]:
    """Each judged user's sum, and their number of cases."""
    sums = frame[_MEASURES[measure][0]].to_numpy()
    cases = frame["rated"].to_numpy() if measure in ("rmse", "mae") else 1.0 - np.isnan(sums)
    return sums[cases > 0], cases[cases > 0]


def _figure(frame: pd.DataFrame, measure: str) -> Interval | None:
    sums, cases = _terms(frame, measure)
    if len(sums) < 2:
        return None
    mean = sums.sum() / cases.sum()
    margin = NORMAL_95 * (sums - mean * cases).std(ddof=1) / np.sqrt(len(sums)) / cases.mean()
    mean, low, high = (np.maximum([mean, mean - margin, mean + margin], 0) ** _MEASURES[measure][1]).tolist()
    return Interval(mean=mean, low=low, high=high)


def _difference(ours: pd.DataFrame, theirs: pd.DataFrame, measure: str) -> dict[str, float] | None:
    """Ours / theirs − 1, and the p-value of the paired test that it is 0."""
    our_terms, their_terms = (_terms(frame, measure)[0] for frame in (ours, theirs))
    if (change := relative_lift(our_terms, their_terms)) is None:
        return None
    if np.array_equal(our_terms, their_terms):  # as when training has left the source out
        return {"mean": 0.0, "low": 0.0, "high": 0.0, "p": 1.0}
    # The test is on the differences, since a ratio to a baseline near zero is far less certain than they are.
    certainty = standard_errors(our_terms - their_terms) or 0
    ratios = (
        np.maximum(np.add(1, [change["mean"], change["low"], change["high"]]), 0) ** _MEASURES[measure][1]
    )
    mean, low, high = (ratios - 1).tolist()
    return {
        "mean": mean,
        "low": low,
        "high": high,
        "p": float(2 * special.ndtr(-abs(certainty))),
    }
