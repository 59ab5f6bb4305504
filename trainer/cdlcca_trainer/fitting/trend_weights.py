"""Chooses the live terms' weights, by non-negative least squares on a replay's candidates (stacking)."""

from copy import deepcopy

import numpy as np

from cdlcca_models.data.trend_plan import TrendWeights
from cdlcca_models.kernels.arrays import Doubles, Matrix
from cdlcca_trainer.fitting.ranking_weights import non_negative
from cdlcca_trainer.fitting.replay import Replayed
from cdlcca_trainer.measuring.metrics import DEPTH

# The share of a candidate's score that each variant has, where the replay cannot say better.
_FORECASTS = (0.6, 0.7, 0.2, 0.05, 0.3)
_SOURCES, _TARGET = (0.2, 0.6, 0.02), (1.5, 1.5, 0.8)
_MAPS = (0.2, 0.6)
_NEXT_PICKS, _FITTED = ((0.005, 1.2), (0.2, 2.5)), (0.2, 0.6)  # for cold users and for warm ones

# Before the replay, a share's standard deviation is taken to be _DOUBT · (its default + _LEAST_DOUBTED).
_DOUBT, _LEAST_DOUBTED = 0.3, 0.05
_LEAST_FITTED = 0.01  # The fitted terms order the long tail.
_OVERWHELMING = 100  # Beside a term with this many times its weight, another only breaks ties.


def choose_trend_weights(replayed: Replayed, half_life: float) -> TrendWeights:
    """Returns the weights that foresee the `replayed` picks best, beside fitted terms of weight 1.

    Args:
        replayed: The variants' scores.
        half_life: The half-life that they were worked out under.
    """
    stacked = np.stack([_stack(replayed, warm) for warm in (False, True)])
    weights = (stacked / stacked[:, -1:]).astype(np.float32)
    forecasts, copicks, maps, following, _ = map(np.copy, np.split(weights, [len(_FORECASTS), -4, -3, -1], 1))
    by_domain, idle = copicks.reshape(2, -1, len(_TARGET)), float(following[1, 0] / (following[1].sum() or 1))
    # Both kinds share the warm users' `idle`, which must not raise the cold ones' weight between visits.
    visiting = np.minimum(following.sum(1), following[:, 0] / idle) if idle else following.sum(1)
    return TrendWeights(half_life, forecasts, by_domain, maps.ravel(), visiting, idle)


def trending_alone(weights: TrendWeights, replayed: Replayed, *, warm: bool) -> TrendWeights:
    """Returns the `weights`, but users who are `warm`, or cold, get the forecast that did
    best when `replayed`.
    """
    kind, theirs = int(warm), replayed.of(replayed.warm == warm)
    best = np.argmax([_dcg(theirs, theirs.scores[..., each]) for each in range(len(_FORECASTS))])
    alone = deepcopy(weights)
    for each in (alone.forecasts, alone.copicks, alone.maps, alone.next_picks):
        each[kind] = 0
    alone.forecasts[kind, best] = _OVERWHELMING * max(weights.forecasts[kind].sum(), 1)
    return alone


def fit_suffices(replayed: Replayed, weights: TrendWeights) -> bool:
    """Returns whether the fitted terms alone rank the `replayed` candidates as well as all
    do under the `weights`.
    """
    following = np.outer(weights.next_picks, [weights.idle, 1 - weights.idle])
    table = np.column_stack(
        [weights.forecasts, weights.copicks.reshape(2, -1), weights.maps, following, np.ones(2)]
    )
    together = np.einsum("rcv,rv->rc", replayed.scores, table[replayed.warm.astype(int)])
    rivals = together, replayed.scores[..., 1]
    return all(_dcg(replayed, replayed.scores[..., -1]) >= _dcg(replayed, each) for each in rivals)


def _dcg(replayed: Replayed, scores: Matrix) -> float:
    """The discounted hits among the first ten candidates, in the order of these `scores`."""
    order = np.argsort(np.where(replayed.listed, -scores, np.inf), kind="stable")[:, :DEPTH]
    found = np.take_along_axis(replayed.picked, order, 1) / np.log2(np.arange(DEPTH) + 2)
    return float(found.sum(1) @ replayed.weights)


def _stack(everyone: Replayed, warm: bool) -> Doubles:
    replayed = everyone.of(everyone.warm == warm)
    sources = (everyone.scores.shape[-1] - len(_FORECASTS) - 4) // len(_TARGET) - 1
    shared = np.tile(np.divide(_SOURCES, max(sources, 1)), sources)
    default = np.r_[
        _FORECASTS, shared, np.multiply(_TARGET, warm), _MAPS[warm], _NEXT_PICKS[warm], _FITTED[warm]
    ]
    # Variants differ in size by orders of magnitude, so each is measured by its mean over the candidates.
    measured = replayed if len(replayed.users) else everyone
    totals = measured.listed.astype(np.float32)[:, None] @ np.abs(measured.scores)
    sizes = totals.sum((0, 1), np.float64) / max(measured.listed.sum(), 1)
    sizes[-2] = sizes[-3]  # It is the same term, on the rows that are of a visit.
    usable = sizes > 0
    sizes[~usable], shares = 1, default * usable / max(default @ usable, 1e-9)
    listed = replayed.listed.astype(np.float32)
    means = (listed / np.maximum(listed.sum(1, keepdims=True), 1))[:, None] @ replayed.scores
    centred = (replayed.scores - means).reshape(-1, len(sizes)).compress(replayed.listed.ravel(), 0) / sizes
    shares = _posterior(centred, (replayed.picked * replayed.weights[:, None])[replayed.listed], shares)
    shares[-1] = max(shares[-1], _LEAST_FITTED)
    weights: Doubles = shares / sizes
    return weights


def _posterior(variants: Doubles, picks: Doubles, default: Doubles) -> Doubles:
    """The non-negative shares of the `variants` that explain the `picks`, with a ridge towards the `default`.

    The ridge is the noise's variance over the prior's, so a share moves only as far as the picks demand.
    """
    gram, products, expected = variants.T @ variants, picks @ variants, variants @ default
    spread = float(expected @ expected)
    noise = float(expected**2 @ picks**2) / (spread or 1)
    if not noise:
        return default
    scale = max(float(picks @ expected), np.sqrt(noise * spread)) / spread
    ridges = noise / (_DOUBT * scale * (default + _LEAST_DOUBTED)) ** 2
    found = non_negative(gram + np.diag(ridges), products + ridges * scale * default)
    return found / found.sum() if found.any() else default
