"""Chooses the gains that rank, by non-negative least squares on held-out users' shortlists (stacking).

Least squares learns from every listed item, where NDCG@10 sees ten, so a few hundred users are enough.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from cdlcca_models.blend import Blend
from cdlcca_models.kernels.arrays import Doubles, Matrix, Vector
from cdlcca_models.weights import Gains
from cdlcca_trainer.fitting.candidates import Shortlists
from cdlcca_trainer.fitting.signals import Signal
from cdlcca_trainer.measuring.metrics import FEW_USERS

_DEFAULTS_WORTH = 15  # users
_MOST_GAIN = 20  # over the prior, which may be flat
_CROWDINGS = (0, 0.1, 0.25, 0.5, 1, 2, 4, 8)


class _Stack(NamedTuple):
    shares: Vector  # of the bases, summing to 1
    weights: Vector  # of the lifts, beside that
    explained: float


def choose_ranking_gains(
    default: Gains, signals: Sequence[Signal], cold: Shortlists, warm: Shortlists
) -> Gains:
    """Each source alone, then the sources together, then the own map on top of them."""
    return _own_map(_together(_each_alone(default, signals, cold), cold), warm)


def _each_alone(gains: Gains, signals: Sequence[Signal], cold: Shortlists) -> Gains:
    """The prior is that of the strongest source's fit."""
    mixes, priors = list(gains.mixes), gains.priors
    for source in sorted(range(len(signals)), key=lambda source: signals[source].ranking or 0):
        lists, mix = cold.of(cold.counts[:, source] > 0), mixes[source]
        if not signals[source].ranks:
            mixes[source] = np.zeros_like(mix)
        elif len(lists.picks) >= FEW_USERS:
            lifts = lists.lifts[source] * gains.blend.trust(lists.counts)[:, [source]]
            priors, weights, _ = _stack(lists.priors, lifts, lists.picks, gains.priors, mix.ravel())
            mixes[source] = weights.reshape(mix.shape)
    useful = np.array([mix.any() for mix in mixes])
    return replace(gains, priors=priors, mixes=mixes, blend=gains.blend.only(useful))


def _together(gains: Gains, cold: Shortlists) -> Gains:
    """How far each source displaces each other, one pair at a time."""
    useful = [source for source, mix in enumerate(gains.mixes[:-1]) if mix.any()]
    terms, blend = _terms(gains, cold), gains.blend

    def explained(blend: Blend) -> float:
        scores = _cold_scores(terms, blend.weights(cold.counts))
        return float(np.vdot(scores, cold.picks) / (np.linalg.norm(scores) or 1))

    for one, other in 2 * list(itertools.permutations(useful, 2)):
        if np.count_nonzero(cold.counts[:, one] * cold.counts[:, other]) >= FEW_USERS:
            blend = max((_crowded(blend, one, [other], value) for value in _CROWDINGS), key=explained)
    return replace(gains, blend=blend)


def _own_map(gains: Gains, warm: Shortlists) -> Gains:
    """The own map and the neighbours, and how far a user's own ratings displace the sources."""
    lists = warm.of(warm.counts[:, -1] > 0)
    if len(lists.picks) < FEW_USERS:
        return gains
    *cross, own = gains.mixes
    terms, default = _terms(gains, lists), np.append(own, gains.neighbours)
    lifts = lists.lifts[-1] * gains.blend.weights(lists.counts)[:, -1:]

    def attempt(blend: Blend) -> tuple[_Stack, Blend]:
        base = _cold_scores(terms, blend.weights(lists.counts))[None]
        return _stack(base, lifts, lists.picks, np.ones(1, np.float32), default), blend

    blends = [_crowded(gains.blend, -1, list(range(len(cross))), value) for value in _CROWDINGS]
    attempts = map(attempt, blends if terms[1:].any() else [gains.blend])
    (_, mix, _), blend = max(attempts, key=lambda found: found[0].explained)
    return replace(gains, mixes=[*cross, mix[:-1].reshape(own.shape)], neighbours=float(mix[-1]), blend=blend)


def _stack(
    bases: Matrix, lifts: Matrix, picks: Matrix, default_shares: Vector, default_weights: Vector
) -> _Stack:
    candidates = np.concatenate([bases, lifts], dtype=np.float64).reshape(-1, picks.size)
    products = candidates @ picks.ravel()
    found = non_negative(candidates @ candidates.T, products)
    if not found.any():
        return _Stack(default_shares, np.zeros_like(default_weights), 0.0)
    shares, weights = np.split(found, [len(bases)])
    weights = weights / max(shares.sum(), weights.sum() / _MOST_GAIN)

    def hedged(chosen: Doubles, default: Vector) -> Vector:
        return np.average([chosen, default], 0, [len(picks), _DEFAULTS_WORTH]).astype(np.float32)

    prior = hedged(shares / shares.sum(), default_shares) if shares.any() else default_shares
    return _Stack(prior, hedged(weights, default_weights), float(found @ products))


def non_negative(gram: Doubles, products: Doubles) -> Doubles:
    """From the normal equations, with a slight ridge: the candidates are close to collinear."""
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > lengths.max() * 1e-6, lengths, np.inf)
    root = np.linalg.cholesky(gram / np.outer(lengths, lengths) + 1e-3 * np.eye(len(gram)))
    found: Doubles = nnls(root.T, np.linalg.solve(root, products / lengths))[0] / lengths
    return found


def _terms(gains: Gains, lists: Shortlists) -> Matrix:
    """The prior, and then each source's lift, for every listed item."""
    mixed = zip([gains.priors, *gains.mixes[:-1]], [lists.priors, *lists.lifts[:-1]], strict=True)
    return np.stack([np.tensordot(mix.ravel(), candidates, 1) for mix, candidates in mixed])


def _cold_scores(terms: Matrix, weights: Matrix) -> Matrix:
    scores: Matrix = terms[0] + np.einsum("sui,us->ui", terms[1:], weights[:, :-1])
    return scores


def _crowded(blend: Blend, domain: int, displaced: list[int], value: float) -> Blend:
    crowding = blend.crowding.copy()
    crowding[domain, displaced] = value
    return replace(blend, crowding=crowding)
