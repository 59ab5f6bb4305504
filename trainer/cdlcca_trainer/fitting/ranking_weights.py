"""Chooses the terms' weights, by non-negative least squares on held-out users' candidates (stacking).

Least squares learns from every candidate, where NDCG@10 sees ten, so a few hundred users are enough. The
terms are taken a domain at a time, and nothing here knows what kind each one is.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdlcca_models.blend import BlendWeights
from cdlcca_models.domain_weights import DomainWeights
from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.kernels.arrays import Doubles, Matrix, Vector
from cdlcca_models.terms.neighbours import Neighbours
from cdlcca_trainer.fitting.candidates import CandidateScores
from cdlcca_trainer.fitting.optimisation import non_negative_minimum
from cdlcca_trainer.fitting.signals import Signal
from cdlcca_trainer.measuring.metrics import FEW_USERS, standard_errors

_DEFAULTS_WORTH = 15  # users
_MOST_WEIGHT = 20  # times the prior's, which may be flat
_FAR_STRONGER = 2
_CLEAR_GAIN = 2.0  # standard errors
_NEGLIGIBLE = 0.01  # of what the target's own ratings add to scores
_CROWDINGS = (0, 0.1, 0.25, 0.5, 1, 2, 4, 8)


class _Stack(NamedTuple):
    shares: Vector  # of the bases, summing to 1
    weights: Vector  # of the other variants, beside that
    explained: float


class Stacker:
    """Chooses weights for the terms that a model like `fitted` has."""

    def __init__(self, fitted: FittedTerms) -> None:
        self._default = fitted.default_weights()
        self._prior, *self._by_domain = (
            [name for name, fit in fitted.terms.items() if fit.term.domain == domain]
            for domain in (None, *fitted.encoders)
        )
        self._neighbours = Neighbours(fitted.inputs.target.name).name
        self._optional = [name for name, fit in fitted.terms.items() if fit.term.optional]

    def choose(self, signals: Sequence[Signal], cold: CandidateScores, warm: CandidateScores) -> BlendWeights:
        """Weighs each source alone, then the sources together, and then the target's terms on top of them.

        Args:
            signals: Each source's.
            cold: The candidates of users with no rating in the target.
            warm: Those of users with some.
        """
        weights = self._target_on_top(self._together(self._each_alone(signals, cold), cold), warm)
        weights = self._without_idle_neighbours(weights, warm)
        for name in self._optional:
            weights = self._if_it_gains(name, weights, warm if name in self._by_domain[-1] else cold)
        return weights

    def scores(self, weights: BlendWeights, lists: CandidateScores) -> Matrix:
        """Returns the score of each candidate of the `lists` under these `weights`."""
        return _blended(self._domain_scores(weights, lists), weights.domains.weights(lists.counts))

    def merits(self, weights: BlendWeights, lists: CandidateScores) -> Doubles:
        """Returns minus each user's squared error on the `lists`, with the `weights` at their best scale."""
        scores = self.scores(weights, lists).astype(np.float64)
        scores *= np.vdot(scores, lists.picks) / (np.vdot(scores, scores) or 1)
        merits: Doubles = -((lists.picks - scores) ** 2).sum(1)
        return merits

    def _without_idle_neighbours(self, weights: BlendWeights, warm: CandidateScores) -> BlendWeights:
        """Where users gave them no weight, the defaults leave a trace that costs a third of each search."""
        if np.count_nonzero(warm.counts[:, -1]) < FEW_USERS:
            return weights
        added = np.tensordot(weights.terms[self._neighbours], warm.terms[self._neighbours], 1)
        if np.linalg.norm(added) >= _NEGLIGIBLE * np.linalg.norm(self._domain_scores(weights, warm)[-1]):
            return weights
        return _with(weights, [self._neighbours], np.zeros_like(weights.terms[self._neighbours]))

    def _if_it_gains(self, name: str, weights: BlendWeights, lists: CandidateScores) -> BlendWeights:
        """Every request pays for an optional term, so it has no weight unless its gain is clear."""
        if not weights.terms[name].any():
            return weights
        without = _with(weights, [name], np.zeros_like(weights.terms[name]))
        gain = standard_errors(self.merits(weights, lists) - self.merits(without, lists))
        return weights if (gain or 0) > _CLEAR_GAIN else without

    def _each_alone(self, signals: Sequence[Signal], cold: CandidateScores) -> BlendWeights:
        """The prior is that of the strongest source's fit."""
        default = weights = self._default
        for source in sorted(range(len(signals)), key=lambda source: signals[source].ranking or 0):
            lists, names = cold.of(cold.counts[:, source] > 0), self._by_domain[source]
            # The default weights suit a source that helps, and would do harm with one that does not.
            usual = _joined(default.terms, names) * (not signals[source].is_doubtful)
            weights = _with(weights, names, usual)
            if signals[source].may_rank and len(lists.picks) >= FEW_USERS:
                variants = _joined(lists.terms, names) * default.domains.trust(lists.counts)[:, [source]]
                defaults = _joined(default.terms, self._prior), usual
                found = _stack(_joined(lists.terms, self._prior), variants, lists.picks, *defaults)
                weights = _with(weights, [*self._prior, *names], np.r_[found.shares, found.weights])
        useful = np.array([_joined(weights.terms, names).any() for names in self._by_domain])
        return replace(weights, domains=weights.domains.only(useful))

    def _together(self, weights: BlendWeights, cold: CandidateScores) -> BlendWeights:
        """How far each source displaces each other, one pair at a time."""
        useful = np.flatnonzero(weights.domains.base_weights[:-1]).tolist()
        return self._displaced(weights, cold, list(itertools.permutations(useful, 2)))

    def _displaced(
        self, weights: BlendWeights, lists: CandidateScores, pairs: list[tuple[int, int]]
    ) -> BlendWeights:
        """Chooses how far the first domain of each of the `pairs` displaces the second."""
        parts, blend = self._domain_scores(weights, lists), weights.domains

        def explained(blend: DomainWeights) -> float:
            return agreement(_blended(parts, blend.weights(lists.counts)), lists.picks)

        for one, other in 2 * pairs:
            if np.count_nonzero(lists.counts[:, one] * lists.counts[:, other]) >= FEW_USERS:
                blend = max((_crowded(blend, one, [other], value) for value in _CROWDINGS), key=explained)
        return replace(weights, domains=blend)

    def _target_on_top(self, weights: BlendWeights, warm: CandidateScores) -> BlendWeights:
        """The target's own terms, and how far a user's ratings there displace the sources."""
        lists, (*sources, names) = warm.of(warm.counts[:, -1] > 0), self._by_domain
        if len(lists.picks) < FEW_USERS:
            return weights
        parts, default = self._domain_scores(weights, lists)[:-1], _joined(weights.terms, names)
        variants = _joined(lists.terms, names) * weights.domains.weights(lists.counts)[:, -1:]

        def attempt(blend: DomainWeights) -> tuple[_Stack, DomainWeights]:
            base = _blended(parts, blend.weights(lists.counts)[:, :-1])[None]
            return _stack(base, variants, lists.picks, np.ones(1, np.float32), default), blend

        blends = [_crowded(weights.domains, -1, list(range(len(sources))), value) for value in _CROWDINGS]
        attempts = map(attempt, blends if parts[1:].any() else [weights.domains])
        found, blend = max(attempts, key=lambda each: each[0].explained)
        chosen = replace(_with(weights, names, found.weights), domains=blend)
        if not parts[1:].any():
            return chosen

        # A source may tell all that the target's ratings do, but a user who lacks it still needs those.
        alone = _stack(parts[:1], variants, lists.picks, np.ones(1, np.float32), default).weights
        needed, given = (np.linalg.norm(np.tensordot(each, variants, 1)) for each in (alone, found.weights))
        if needed <= _FAR_STRONGER * given:
            return chosen
        pairs = [(source, -1) for source in np.flatnonzero(blend.base_weights[:-1]).tolist()]
        return self._displaced(_with(chosen, names, alone), lists, [*pairs, *(pair[::-1] for pair in pairs)])

    def _domain_scores(self, weights: BlendWeights, lists: CandidateScores) -> Matrix:
        """The prior, and then what each domain's terms add, for every candidate."""
        groups = [self._prior, *self._by_domain]
        return np.stack(
            [np.tensordot(_joined(weights.terms, each), _joined(lists.terms, each), 1) for each in groups]
        )


def agreement(scores: Matrix, picks: Matrix) -> float:
    """How well the candidates' `scores`, at any scale, explain the `picks`. Higher is better."""
    return float(np.vdot(scores, picks) / (np.linalg.norm(scores) or 1))


def non_negative(gram: Doubles, products: Doubles) -> Doubles:
    """Returns the non-negative least-squares weights, given XᵀX as `gram` and Xᵀy as `products`.

    It adds a slight ridge, because the variants are nearly collinear.
    """
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > lengths.max() * 1e-6, lengths, np.inf)
    ridged = gram / np.outer(lengths, lengths) + 1e-3 * np.eye(len(gram))
    found: Doubles = non_negative_minimum(ridged, products / lengths) / lengths
    return found


def _stack(
    bases: Matrix, variants: Matrix, picks: Matrix, default_shares: Vector, default_weights: Vector
) -> _Stack:
    columns = np.concatenate([bases, variants], dtype=np.float64).reshape(-1, picks.size)
    products = columns @ picks.ravel()
    found = non_negative(columns @ columns.T, products)
    if not found.any():
        return _Stack(default_shares, np.zeros_like(default_weights), 0.0)
    shares, weights = np.split(found, [len(bases)])
    weights = weights / max(shares.sum(), weights.sum() / _MOST_WEIGHT)

    def hedged(chosen: Doubles, default: Vector) -> Vector:
        return np.average([chosen, default], 0, [len(picks), _DEFAULTS_WORTH]).astype(np.float32)

    prior = hedged(shares / shares.sum(), default_shares) if shares.any() else default_shares
    return _Stack(prior, hedged(weights, default_weights), float(found @ products))


def _joined(by_term: dict[str, Matrix], names: Sequence[str]) -> Matrix:
    return np.concatenate([by_term[name] for name in names])


def _with(weights: BlendWeights, names: Sequence[str], joined: Vector) -> BlendWeights:
    """The inverse of `_joined`."""
    parts = np.split(joined, np.cumsum([len(weights.terms[name]) for name in names]))
    return replace(weights, terms=weights.terms | dict(zip(names, parts, strict=False)))


def _blended(parts: Matrix, domain_weights: Matrix) -> Matrix:
    scores: Matrix = parts[0] + np.einsum("dui,ud->ui", parts[1:], domain_weights)
    return scores


def _crowded(blend: DomainWeights, domain: int, displaced: list[int], value: float) -> DomainWeights:
    crowding = blend.crowding.copy()
    crowding[domain, displaced] = value
    return replace(blend, crowding=crowding)
