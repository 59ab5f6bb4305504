"""How a model did on held-out users, beside its own popular list and the items' means."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from cdlcca_models import NO_ITEM, Model
from cdlcca_models.data.domain import DomainData, count_shared
from cdlcca_models.kernels.arrays import Doubles
from cdlcca_trainer.measuring.metrics import DEPTH, FEW_USERS, Interval, ndcg, rating_errors, relative_gain
from cdlcca_trainer.measuring.splits import Fold, Trial

Verdict = Literal["helps", "no clear gain", "no signal", "worse than popularity", "too few to tell"]

WORTH_HAVING = 0.1  # a gain in NDCG; an interval that reaches this far has not ruled one out


class Figures(TypedDict):
    """None where there was nobody to measure it on."""

    users: int
    ndcg: float | None
    popular_ndcg: float | None
    gain: Interval | None
    rmse: float | None
    item_mean_rmse: float | None
    coverage: float | None  # the share of the catalogue that is in some held-out user's top 10
    verdict: Verdict


class PairFigures(Figures):
    shared_users: int


class Report(TypedDict):
    ratings: dict[str, int]  # by domain
    pairs: dict[str, PairFigures]  # each source alone, for users with no target rating
    cold: Figures  # all the sources
    own: Figures  # a fifth of the user's target ratings, and no source
    warm: Figures  # both, for the same users


def make_report(
    sources: Sequence[DomainData], target: DomainData, models: Sequence[Model], folds: Sequence[Fold]
) -> Report:
    """`models` are the folds' own."""
    cold, names = [fold.cold for fold in folds], [source.name for source in sources]
    alone = {name: _measure(models, cold, [name]) for name in names}
    warm = [fold.warm.of(np.flatnonzero(fold.warm.ratings[target.name].sizes)) for fold in folds]
    own = _measure(models, warm, [target.name])
    return Report(
        ratings={domain.name: domain.size for domain in [*sources, target]},
        pairs={source.name: _pair(source, target, alone[source.name]) for source in sources},
        cold=alone[names[0]] if len(names) == 1 else _measure(models, cold, names),
        own=own,
        warm=_measure(models, warm, [*names, target.name]) if names else own,
    )


def with_silent_sources(
    report: Report, sources: Sequence[DomainData], target: DomainData, silent: Mapping[str, int]
) -> Report:
    """`silent` names the sources that were left out, each with the number of users who showed no signal."""
    pairs, nothing = dict(report["pairs"]), _measure([], [], [])
    for source in sources:
        if source.name in silent:
            figures: Figures = {**nothing, "users": silent[source.name], "verdict": "no signal"}
            pairs[source.name] = _pair(source, target, figures)
    return {**report, "pairs": dict(sorted(pairs.items()))}


def _pair(source: DomainData, target: DomainData, figures: Figures) -> PairFigures:
    return PairFigures(shared_users=count_shared(source, target), **figures)


def _measure(models: Sequence[Model], trials: Sequence[Trial], domains: Collection[str]) -> Figures:
    """On the users of each fold's trial who have ratings in `domains`, and from those ratings alone."""
    ours, popular, errors, plain_errors, coverages = [], [], [], [], []
    for model, everyone in zip(models, trials, strict=True):
        counts = sum((everyone.ratings[domain].sizes for domain in domains), np.zeros(len(everyone), int))
        if not len(trial := everyone.of(np.flatnonzero(counts))):
            continue
        users, nobodies = (model.encode(trial.ratings, len(trial), only) for only in (domains, ()))
        top, judged = model.top(users, DEPTH)[0], trial.liked.sizes > 0
        ours.append(ndcg(trial.liked, top)[judged])
        popular.append(ndcg(trial.liked, model.top(nobodies, DEPTH)[0])[judged])
        coverages.append([len(np.unique(top[top != NO_ITEM])) / model.known.sum()])
        if model.stars:
            errors.append(rating_errors(model, users.tastes, trial.truth).values ** 2)
            plain_errors.append(rating_errors(model, nobodies.tastes, trial.truth).values ** 2)

    gain, count = relative_gain(_joined(ours), _joined(popular)), len(_joined(ours))
    return Figures(
        users=count,
        ndcg=_mean(ours),
        popular_ndcg=_mean(popular),
        gain=gain,
        rmse=_mean(errors, power=0.5),
        item_mean_rmse=_mean(plain_errors, power=0.5),
        coverage=_mean(coverages),
        verdict=_verdict(count, gain),
    )


def _verdict(users: int, gain: Interval | None) -> Verdict:
    if users < FEW_USERS or gain is None:
        return "too few to tell"
    if gain["low"] > 0:
        return "helps"
    if gain["high"] < 0:
        return "worse than popularity"
    return "too few to tell" if gain["high"] > WORTH_HAVING else "no clear gain"


def _joined(folds: Sequence[ArrayLike]) -> Doubles:
    return np.concatenate([np.empty(0), *folds])


def _mean(folds: Sequence[ArrayLike], power: float = 1) -> float | None:
    values = _joined(folds)
    return float(values.mean() ** power) if len(values) else None
