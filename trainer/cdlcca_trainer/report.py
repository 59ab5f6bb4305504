"""How a model did on held-out users, beside its own popular list and the items' means."""

from collections.abc import Collection, Sequence
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from cdlcca_models import NO_ITEM, Model
from cdlcca_models.arrays import Doubles
from cdlcca_trainer.holdout import FEW_USERS, Trial
from cdlcca_trainer.metrics import DEPTH, Interval, ndcg, rating_errors, relative_gain

Verdict = Literal["helps", "no clear gain", "no signal", "worse than popularity", "too few to tell"]

_WIDE = 0.1  # an interval that reaches this far above 0 leaves room for a gain worth having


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
    warm: Figures  # and a fifth of the user's target ratings


def measure(models: Sequence[Model], trials: Sequence[Trial], domains: Collection[str]) -> Figures:
    """On the users of each fold's trial who have ratings in `domains`, and from those ratings alone."""
    ours, popular, errors, plain_errors, coverages = [], [], [], [], []
    for model, trial in zip(models, trials, strict=True):
        counts = sum((trial.ratings[domain].sizes for domain in domains), np.zeros(len(trial), np.int64))
        chosen = np.flatnonzero(counts)
        ratings = {domain: rows.take(chosen) for domain, rows in trial.ratings.items()}
        truth, liked = trial.truth.take(chosen), trial.liked.take(chosen)
        users, nobodies = (model.encode(ratings, len(chosen), only) for only in (domains, ()))
        top = model.top(users, DEPTH)[0]
        ours.append(ndcg(liked, top)[liked.sizes > 0])
        popular.append(ndcg(liked, model.top(nobodies, DEPTH)[0])[liked.sizes > 0])
        if len(chosen):
            coverages.append([len(np.unique(top[top != NO_ITEM])) / model.known.sum()])
        if model.stars:
            errors.append(rating_errors(model, users, truth).values ** 2)
            plain_errors.append(rating_errors(model, nobodies, truth).values ** 2)

    gain, count = relative_gain(_joined(ours), _joined(popular)), len(_joined(ours))
    unused = not any(model.uses(domain) for model in models for domain in domains)
    return Figures(
        users=count,
        ndcg=_mean(ours),
        popular_ndcg=_mean(popular),
        gain=gain,
        rmse=_mean(errors, power=0.5),
        item_mean_rmse=_mean(plain_errors, power=0.5),
        coverage=_mean(coverages),
        verdict=_verdict(count, gain, unused),
    )


def _verdict(users: int, gain: Interval | None, unused: bool) -> Verdict:
    if users < FEW_USERS:
        return "too few to tell"
    if unused:
        return "no signal"
    if gain is None:
        return "too few to tell"
    if gain["low"] > 0:
        return "helps"
    if gain["high"] < 0:
        return "worse than popularity"
    return "too few to tell" if gain["high"] > _WIDE else "no clear gain"


def _joined(folds: Sequence[ArrayLike]) -> Doubles:
    return np.concatenate([np.empty(0), *folds])


def _mean(folds: Sequence[ArrayLike], power: float = 1) -> float | None:
    values = _joined(folds)
    return float(values.mean() ** power) if len(values) else None
