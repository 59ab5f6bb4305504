"""Chooses the gains that rank, by non-negative least squares on held-out users' shortlists (stacking).

Least squares learns from every listed item, where NDCG@10 sees ten, so a few hundred users are enough.
"""

import itertools
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from cdlcca_models.arrays import Doubles, Matrix, Vector
from cdlcca_models.blend import Blend
from cdlcca_models.fitting.gains import Gains
from cdlcca_trainer.holdout import FEW_USERS
from cdlcca_trainer.shortlists import Shortlists

_SIGNAL = 2.5  # standard errors by which a source must beat chance
_DEFAULTS_WORTH = 15  # users
_MOST_GAIN = 20  # over the prior, which may be flat
_CROWDINGS = (0, 0.25, 0.5, 1, 2, 4, 8)


def choose_ranking_gains(default: Gains, cold: Shortlists, warm: Shortlists) -> Gains:
    """Each source alone, then the sources together, then the own map on top of them."""
    return _own_map(_together(_each_alone(default, cold), cold), warm)


def _each_alone(gains: Gains, cold: Shortlists) -> Gains:
    """The prior comes from the fit of the best source, so that adding a useless one changes nothing."""
    mixes, priors, strongest = list(gains.mixes), gains.priors, 0.0
    for source, mix in enumerate(gains.mixes[:-1]):
        lists = cold.of(cold.counts[:, source] > 0)
        if len(lists.picks) < FEW_USERS:
            continue
        agreement = lists.agreement[:, source]
        if agreement.sum() <= _SIGNAL * agreement.std() * np.sqrt(len(agreement)):
            mixes[source] = np.zeros_like(mix)
            continue
        trust = gains.blend.trust(lists.counts)[:, source, None, None]
        shares, weights, _ = _stack(lists.priors, trust * lists.lifts[source], lists.picks, gains.priors, mix)
        mixes[source] = weights.reshape(mix.shape)
        if (strength := agreement.sum() / (agreement.std() or 1)) > strongest:
            priors, strongest = shares, strength
    useful = np.array([mix.any() for mix in mixes])
    blend = replace(gains.blend, crowding=gains.blend.crowding * useful[:, None])
    return replace(gains, priors=priors, mixes=mixes, blend=blend)


def _together(gains: Gains, cold: Shortlists) -> Gains:
    """How far each source displaces each other, one pair at a time."""
    useful = [source for source, mix in enumerate(gains.mixes[:-1]) if mix.any()]
    prior, lifts, blend = cold.priors @ gains.priors, _source_lifts(gains, cold), gains.blend

    def explained(blend: Blend) -> float:
        scores = prior + np.einsum("uis,us->ui", lifts, blend.weights(cold.counts)[:, :-1])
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
    prior, lifts = lists.priors @ gains.priors, _source_lifts(gains, lists)
    *cross, own = gains.mixes
    default = np.append(own, gains.neighbours)

    def attempt(blend: Blend) -> tuple[float, Blend, Vector]:
        weights = blend.weights(lists.counts)
        base = prior + np.einsum("uis,us->ui", lifts, weights[:, :-1])
        candidates = weights[:, -1, None, None] * lists.lifts[-1]
        _, mix, explained = _stack(base[..., None], candidates, lists.picks, np.ones(1, np.float32), default)
        return explained, blend, mix

    blends = [_crowded(gains.blend, -1, list(range(len(cross))), value) for value in _CROWDINGS]
    _, blend, mix = max(map(attempt, blends if lifts.any() else [gains.blend]), key=lambda found: found[0])
    return replace(gains, mixes=[*cross, mix[:-1].reshape(own.shape)], neighbours=float(mix[-1]), blend=blend)


def _stack(
    bases: Matrix, lifts: Matrix, picks: Matrix, default_shares: Vector, default_weights: Matrix
) -> tuple[Vector, Vector, float]:
    """The bases' shares, which sum to 1, and the lifts' weights beside them; and how much that explains."""
    columns = np.concatenate([bases, lifts], axis=-1).reshape(picks.size, -1).astype(np.float64)
    found, explained = _non_negative(columns.T @ columns, columns.T @ picks.ravel())
    shares, weights = np.split(found, [bases.shape[-1]])
    if not found.any():
        return default_shares, np.zeros(len(weights), np.float32), 0.0
    weights = weights / max(shares.sum(), weights.sum() / _MOST_GAIN)
    shares = shares / shares.sum() if shares.any() else default_shares.astype(np.float64)
    doubt = _DEFAULTS_WORTH / (_DEFAULTS_WORTH + len(picks))
    shares, weights = (
        shares + doubt * (default_shares - shares),
        weights + doubt * (default_weights.ravel() - weights),
    )
    return shares.astype(np.float32), weights.astype(np.float32), explained


def _non_negative(gram: Doubles, products: Doubles) -> tuple[Doubles, float]:
    """From the normal equations, with a slight ridge: the candidates are close to collinear."""
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > lengths.max() * 1e-6, lengths, np.inf)
    root = np.linalg.cholesky(gram / np.outer(lengths, lengths) + 1e-3 * np.eye(len(gram)))
    found = nnls(root.T, np.linalg.solve(root, products / lengths))[0] / lengths
    return found, float(found @ products)


def _source_lifts(gains: Gains, lists: Shortlists) -> Matrix:
    """Users × items × sources."""
    lifts = np.zeros((*lists.picks.shape, len(gains.mixes) - 1), np.float32)
    for source, mix in enumerate(gains.mixes[:-1]):
        lifts[..., source] = lists.lifts[source] @ mix.ravel()
    return lifts


def _crowded(blend: Blend, domain: int, displaced: list[int], value: float) -> Blend:
    crowding = blend.crowding.copy()
    crowding[domain, displaced] = value
    return replace(blend, crowding=crowding)
