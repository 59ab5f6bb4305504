"""Chooses the live terms' weights, by non-negative least squares on a replay's candidates (stacking)."""

from dataclasses import replace

import numpy as np

from cdlcca_models.data.trend_plan import TrendWeights
from cdlcca_models.kernels.arrays import Doubles, Matrix
from cdlcca_trainer.fitting.ranking_weights import non_negative
from cdlcca_trainer.fitting.replay import Replayed
from cdlcca_trainer.measuring.metrics import DEPTH

# The share of a candidate's score that each variant has, where the replay cannot say better.
_FORECASTS = (0.4, 0.7, 0.2, 0.05, 0.2)
_SOURCES, _TARGET = (0.2, 0.6, 0.02), (1.5, 1.5, 0.8)
_NEXT_PICKS, _FITTED = ((0.005, 0.03), (0.3, 0.3)), (0.2, 0.6)  # for cold users and for warm ones

_DEFAULTS_WORTH = 1200  # hits
_OVERWHELMING = 100  # Beside a term with this many times its weight, another only breaks ties.


def choose_trend_weights(replayed: Replayed, half_life: float) -> TrendWeights:
    """The weights that foresee the `replayed` picks best, beside fitted terms of weight 1.

    Args:
        replayed: The variants' scores.
        half_life: The half-life that they were worked out under.
    """
    stacked = np.stack([_stack(replayed, warm) for warm in (False, True)])
    weights = (stacked / stacked[:, -1:]).astype(np.float32)
    forecasts, copicks, following, _ = (
        each.copy() for each in np.split(weights, [len(_FORECASTS), -3, -1], 1)
    )
    idle = float(following[1, 0] / (following[1].sum() or 1))
    return TrendWeights(half_life, forecasts, copicks.reshape(2, -1, len(_TARGET)), following.sum(1), idle)


def trending_alone(weights: TrendWeights, replayed: Replayed, *, warm: bool) -> TrendWeights:
    """The `weights`, but users who are `warm`, or cold, get the forecast that did best when `replayed`."""
    kind, theirs = int(warm), replayed.of(replayed.warm == warm)
    best = np.argmax([_gain(theirs, theirs.scores[..., each]) for each in range(len(_FORECASTS))])
    forecasts, copicks, following = (
        weights.forecasts.copy(),
        weights.copicks.copy(),
        weights.next_picks.copy(),
    )
    forecasts[kind], copicks[kind], following[kind] = 0, 0, 0
    forecasts[kind, best] = _OVERWHELMING * max(weights.forecasts[kind].sum(), 1)
    return replace(weights, forecasts=forecasts, copicks=copicks, next_picks=following)


def fit_suffices(replayed: Replayed, weights: TrendWeights) -> bool:
    """Whether the fitted terms alone rank the `replayed` candidates as well as all do under the `weights`."""
    following = np.outer(weights.next_picks, [weights.idle, 1 - weights.idle])
    table = np.column_stack([weights.forecasts, weights.copicks.reshape(2, -1), following, np.ones(2)])
    together = np.einsum("rcv,rv->rc", replayed.scores, table[replayed.warm.astype(int)])
    rivals = together, replayed.scores[..., 1]
    return all(_gain(replayed, replayed.scores[..., -1]) >= _gain(replayed, each) for each in rivals)


def _gain(replayed: Replayed, scores: Matrix) -> float:
    """The discounted hits among the first ten candidates, in the order of these `scores`."""
    order = np.argsort(np.where(replayed.listed, -scores, np.inf), kind="stable")[:, :DEPTH]
    found = np.take_along_axis(replayed.picked, order, 1) / np.log2(np.arange(DEPTH) + 2)
    return float(found.sum(1) @ replayed.weights)


def _stack(everyone: Replayed, warm: bool) -> Doubles:
    replayed = everyone.of(everyone.warm == warm)
    sources = (everyone.scores.shape[-1] - len(_FORECASTS) - 3) // len(_TARGET) - 1
    shared = np.tile(np.divide(_SOURCES, max(sources, 1)), sources)
    default = np.r_[_FORECASTS, shared, np.multiply(_TARGET, warm), _NEXT_PICKS[warm], _FITTED[warm]]
    # Variants differ in size by orders of magnitude, so each is measured by its mean over the candidates.
    measured = replayed if len(replayed.users) else everyone
    sizes = np.abs(measured.scores[measured.listed]).sum(0, np.float64) / max(measured.listed.sum(), 1)
    usable = sizes > 0
    shares = default * usable / max(default @ usable, 1e-9)
    if hits := int(replayed.picked.sum()):
        listed = replayed.listed[..., None]
        means = (replayed.scores * listed).sum(1, keepdims=True) / np.maximum(listed.sum(1, keepdims=True), 1)
        centred = ((replayed.scores - means) * listed).reshape(-1, len(sizes)) / np.where(usable, sizes, 1)
        found = non_negative(
            centred.T @ centred, (replayed.picked * replayed.weights[:, None]).ravel() @ centred
        )
        if found.any():
            shares = np.average([found / found.sum(), shares], 0, [hits, _DEFAULTS_WORTH])
    weights: Doubles = shares / np.where(usable, sizes, 1)
    weights[-1] = max(shares[-1], 0.01) / (sizes[-1] or 1)  # The fitted terms order the long tail.
    return weights
