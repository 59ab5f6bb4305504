"""How a model did on held-out users, beside its own popular list and the items' means."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from cdlcca_models import Model
from cdlcca_models.data.domain import DomainData, count_shared
from cdlcca_models.kernels.arrays import Doubles
from cdlcca_trainer.measuring.metrics import Interval, relative_lift
from cdlcca_trainer.measuring.scoring import ModelPredictions, UserMetrics, score
from cdlcca_trainer.measuring.splits import Fold, TestSet
from cdlcca_trainer.measuring.verdicts import Verdict, verdict

Baseline: TypeAlias = Callable[[Sequence[TestSet]], Doubles]
"""Gives the NDCG to beat, for each user of a test from each fold."""


class Figures(TypedDict):
    """A model's measures on one kind of user. A figure is None where there was nobody to measure it on."""

    users: int
    ndcg: float | None
    popular_ndcg: float | None
    gain: Interval | None
    rmse: float | None
    item_mean_rmse: float | None
    coverage: float | None  # the share of the catalogue that is in some held-out user's top 10
    verdict: Verdict


class PairFigures(Figures):
    """The figures of one source alone, with the number of users that it shares with the target."""

    shared_users: int


class Report(TypedDict):
    """How a model did on held-out ratings. It is what `cdlcca train` prints and the registry keeps."""

    split: Literal["users", "time"]  # what was held out: some users, or the latest ratings
    fallback: list[str]  # "cold" and "warm", if such users get the trending list, to which the model lost
    ratings: dict[str, int]  # by domain
    pairs: dict[str, PairFigures]  # each source alone, for users with no target rating
    cold: Figures  # all the sources
    own: Figures  # a fifth of the user's target ratings, and no source
    warm: Figures  # both, for the same users


def make_report(
    sources: Sequence[DomainData],
    target: DomainData,
    models: Sequence[Model],
    folds: Sequence[Fold],
    baseline: Baseline | None = None,
) -> Report:
    """Measures the `models` of the `folds`, which were split from these `sources` and this `target`.

    Their lists are held against the `baseline`, which by default is their own popular list.
    """
    cold, names = [fold.cold for fold in folds], [source.name for source in sources]
    alone = {name: _measure(models, cold, [name], baseline) for name in names}
    warm = [fold.warm.with_ratings_in([target.name]) for fold in folds]
    own = _measure(models, warm, [target.name], baseline)
    return Report(
        split="users",
        fallback=[],
        ratings={domain.name: domain.limited_size for domain in [*sources, target]},
        pairs={source.name: _pair(source, target, alone[source.name]) for source in sources},
        cold=alone[names[0]] if len(names) == 1 else _measure(models, cold, names, baseline),
        own=own,
        warm=_measure(models, warm, [*names, target.name], baseline) if names else own,
    )


def with_silent_sources(
    report: Report, sources: Sequence[DomainData], target: DomainData, silent: Mapping[str, int]
) -> Report:
    """Adds to a report the sources that were left out for having no signal.

    Args:
        report: The report of the model.
        sources: All the sources that were given.
        target: The target.
        silent: For each source that was left out, the number of users that it was tested on.

    Returns:
        The report, with a pair for each of those.
    """
    pairs, nothing = dict(report["pairs"]), _measure([], [], [])
    for source in sources:
        if source.name in silent:
            figures: Figures = {**nothing, "users": silent[source.name], "verdict": "no signal"}
            pairs[source.name] = _pair(source, target, figures)
    return {**report, "pairs": dict(sorted(pairs.items()))}


def _pair(source: DomainData, target: DomainData, figures: Figures) -> PairFigures:
    return PairFigures(shared_users=count_shared(source, target), **figures)


def _measure(
    models: Sequence[Model],
    tests: Sequence[TestSet],
    domains: Sequence[str],
    baseline: Baseline | None = None,
) -> Figures:
    """On the users of each fold's test who have ratings in `domains`, and from those ratings alone."""
    cases = [(model, test.with_ratings_in(domains)) for model, test in zip(models, tests, strict=True)]
    ours, popular = (
        UserMetrics.join([score(ModelPredictions(model, test.ratings, only), test) for model, test in cases])
        for only in (domains, ())
    )
    if baseline:
        popular = popular._replace(ndcg=baseline([test for _, test in cases]))
    judged, rated = ~np.isnan(ours.ndcg), ours.rated > 0
    lift = relative_lift(ours.ndcg[judged], popular.ndcg[judged])
    error_change = relative_lift(ours.squared_error[rated], popular.squared_error[rated])
    return Figures(
        users=int(judged.sum()),
        ndcg=_mean(ours.ndcg[judged]),
        popular_ndcg=_mean(popular.ndcg[judged]),
        gain=lift,
        rmse=_rmse(ours),
        item_mean_rmse=_rmse(popular),
        coverage=_mean(ours.coverage),
        verdict=verdict(int(judged.sum()), lift, error_change),
    )


def _mean(values: Doubles) -> float | None:
    return float(values.mean()) if len(values) else None


def _rmse(metrics: UserMetrics) -> float | None:
    return float(np.sqrt(metrics.squared_error.sum() / metrics.rated.sum())) if metrics.rated.any() else None
