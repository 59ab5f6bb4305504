"""Fits the term of repeats, by replaying the end of a target's log.

At a cut in the log, each later pick is either one of the items that its user had met, or something new. A
multinomial logit of that choice gives each item's odds against "something new". The other terms share out
the chance of something new, so the odds can be added to them, and the replay needs no fit of its own.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdlcca_models import Interactions, Model, Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.events import EventTally, tally_events
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.data.interactions import UNDATED
from cdlcca_models.kernels.arrays import Doubles, Matrix, Positions, Vector
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.rng import user_uniforms
from cdlcca_models.model import MOST_ITEMS
from cdlcca_models.terms.repeats import Repeats, factors, item_counts, item_features, pair_features
from cdlcca_trainer.fitting.optimisation import bounded_minimum

# For each feature: its usual weight, which a short or undated log leaves in place, and the least that it may
# be. More, later and more often repeated never count against an item.
_PAIR_WEIGHTS = [(-2, None), (0.6, 0), (0.3, 0), (0.3, 0.05), (0.3, 0.05), (-0.55, None), (0, None)]
_ITEM_WEIGHTS = [(0.2, 0.05), (-0.25, None), (0.1, None), (0, None), (0.4, None), (0.05, None)]
_USUAL = np.array([weight for weight, _ in _PAIR_WEIGHTS + _ITEM_WEIGHTS])
_RIDGE = 5.0  # towards the usual weights
_REPLAYS = ((0.85, 1.0, 1.0), (0.7, 0.85, 0.25))  # from and to which share of the log, and how far it counts
_PRESENT = 0.995  # of the log: a few events long after the rest do not make all those old
_ENOUGH_EVENTS = 600_000
_PICKS_POWER = 0.7  # How far a user with many picks is kept from outweighing the rest.
_EMPHASIS = 10  # The other terms are too sure of the items that a user knows, since they were fitted on them.
_UNIT_USERS, _UNIT_ITEMS = 200, 100


class _Choices(NamedTuple):
    features: Matrix  # features × the items that users had met
    picked: Doubles  # for each of those, its user's weight if they picked it, and otherwise 0
    sizes: Positions  # each user's number of them
    totals: Doubles  # each user's weight times their number of picks, new items included


def with_repeats(model: Model, target: DomainData, seed: int) -> Model:
    """Returns the `model` with the term of repeats, if its `target` has events.

    The `seed` draws users to replay.
    """
    if (log := target.log) is None:
        return model
    chance = _ENOUGH_EVENTS / max(log.sum(Rows.count_entries), 1)
    sample = log.map(_draw, log.spans(), chance, seed).together(Interactions.join)
    times = np.empty(0, np.int64) if sample.times is None else np.sort(sample.times[sample.times != UNDATED])

    def moment(share: float) -> int:
        return int(times[int(share * (len(times) - 1))]) if len(times) else UNDATED

    replays = [
        _replay(target, log, sample, moment(start), moment(stop) + (stop == 1), worth)
        for start, stop, worth in _REPLAYS
        if moment(0) < moment(start)
    ]
    of_pairs, of_items = np.split(_fit_weights(replays), [len(_PAIR_WEIGHTS)])
    counts = log.sum(_counts_before, target.feedback, target.width, None, moment(_PRESENT))
    items = np.flatnonzero(model.known).astype(np.int32)
    odds = np.float32(_EMPHASIS * _unit(model, sample)) * factors(of_items, item_features(counts[:, items]))
    # A sparse term changes no index, which `Model.with_terms` would build again.
    sparse = model.ranker.sparse | {Repeats.kind: Rows(np.r_[0, model.known.cumsum()], items, odds)}
    terms = model.terms | {Repeats.kind: Repeats(weights=of_pairs)}
    return replace(model, terms=terms, ranker=replace(model.ranker, sparse=sparse))


def _unit(model: Model, sample: Interactions) -> float:
    """The score that the `model` shares out among a usual user's likeliest items. Trends change its scale."""
    users = sample.take(np.arange(0, len(sample), len(sample) // _UNIT_USERS + 1))
    vectors = model.encode({model.target: users}, len(users), include_seen=True)
    totals = np.maximum(model.top(vectors, _UNIT_ITEMS)[1], 0).sum(1)
    return float(totals.mean()) if totals.any() else 1.0


def _draw(log: Interactions, span: range, chance: float, seed: int) -> Interactions:
    return log.take(np.flatnonzero((user_uniforms(span, seed) < chance) & (log.sizes > 0)))


def _tally(log: Interactions, feedback: Feedback, start: int, stop: int | None) -> EventTally:
    """Of the events from `start` until `stop`, or of all of them if there is no `stop`."""
    if stop is not None and log.times is not None:
        log = log.where((start <= log.times) & (log.times < stop))
    return tally_events(log, feedback.event_weights).counted(MOST_ITEMS)


def _counts_before(log: Interactions, feedback: Feedback, width: int, stop: int | None, now: int) -> Doubles:
    tally = _tally(log, feedback, UNDATED, stop)
    return item_counts(tally.where(~feedback.disliked(tally.pairs)), width, now)


def _replay(
    target: DomainData, log: Blocks[Interactions], sample: Interactions, start: int, stop: int, worth: float
) -> _Choices:
    """What the users of the `sample` picked between two times, among the items that they had met before."""
    feedback = target.feedback
    past, later = _tally(sample, feedback, UNDATED, start), _tally(sample, feedback, start, stop)
    picks = later.pairs.where((later.days > 0) & ~feedback.disliked(later.pairs))
    kept = (picks.sizes > 0)[past.pairs.owners] & ~feedback.disliked(past.pairs)
    met = past.pairs.where(kept)
    of_items = item_features(log.sum(_counts_before, feedback, target.width, start, start))
    features = np.vstack([pair_features(past)[:, kept], of_items[:, met.items]])
    picked = np.isin(met.owners << 32 | met.items, picks.owners << 32 | picks.items)
    weights, users = worth * np.maximum(picks.sizes, 1) ** -_PICKS_POWER, met.sizes > 0
    return _Choices(features, picked * weights[met.owners], met.sizes[users], (weights * picks.sizes)[users])


def _fit_weights(replays: list[_Choices]) -> Vector:
    """The weights of greatest likelihood, under a ridge towards the usual ones."""
    if not any(len(each.sizes) for each in replays):
        return _USUAL.astype(np.float32)
    features, picked, sizes, totals = (np.concatenate(part, axis=-1) for part in zip(*replays, strict=True))
    # Centred features keep the Hessian well conditioned. The constant's weight makes up for them.
    means = np.r_[0, features[1:].mean(1, np.float64)]
    centred, starts, usual = features - means[:, None], sizes.cumsum() - sizes, _USUAL.copy()
    usual[0] += _USUAL @ means

    picked_features = centred @ picked

    def odds_and_sums(weights: Doubles) -> tuple[Doubles, Doubles]:
        odds = np.exp(np.minimum(weights @ centred, 50))
        return odds, 1 + np.add.reduceat(odds, starts)

    def loss(weights: Doubles) -> float:
        ridge = _RIDGE * np.square(weights - usual).sum() / 2
        return float(totals @ np.log(odds_and_sums(weights)[1]) - picked_features @ weights + ridge)

    def derivatives(weights: Doubles) -> tuple[Doubles, Doubles]:
        odds, sums = odds_and_sums(weights)
        expected = centred * (odds * (totals / sums).repeat(sizes))
        by_user = np.add.reduceat(expected, starts, axis=1)
        hessian = expected @ centred.T - by_user / np.where(totals, totals, 1) @ by_user.T
        gradient = by_user.sum(1) - picked_features + _RIDGE * (weights - usual)
        return gradient, hessian + _RIDGE * np.eye(len(weights))

    least = np.array([-np.inf if low is None else low for _, low in _PAIR_WEIGHTS + _ITEM_WEIGHTS])
    found = bounded_minimum(loss, derivatives, usual, least)
    found[0] -= found @ means
    return found.astype(np.float32)
