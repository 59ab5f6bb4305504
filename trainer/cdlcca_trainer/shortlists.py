"""What every candidate prior and decoder says of each held-out user's likeliest items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdlcca_models import NO_ITEM, Model, Rows
from cdlcca_models.arrays import Mask, Matrix
from cdlcca_models.fitting.parts import Parts
from cdlcca_models.pairs import dense_at, sparse_at
from cdlcca_trainer.holdout import Trial
from cdlcca_trainer.metrics import hits

_LENGTH = 200
_CATALOGUE = 8000  # bounds skip few items for so long a list, so the rarest are left out
_DEPTH_POWER = 1.0  # a pick is rarer further down the list, and so is its variance: weigh by the inverse
_PICKS_POWER = 0.35  # how far a user with many liked items is kept from outweighing the rest


class Shortlists(NamedTuple):
    """Arrays of users × listed items, centred within each list. Some have candidates as their first axis."""

    counts: Matrix  # users × domains
    picks: Matrix  # what is to be explained: which items the user liked
    priors: Matrix
    lifts: list[Matrix]  # by domain; the own map's last candidate is the neighbours

    def of(self, users: Mask) -> "Shortlists":
        lifts = [lift[:, users] for lift in self.lifts]
        return Shortlists(self.counts[users], self.picks[users], self.priors[:, users], lifts)


def shortlist(parts: Parts, model: Model, trial: Trial) -> Shortlists:
    """`model` is `parts` under default gains. Users who liked nothing are left out."""
    trial = trial.of(np.flatnonzero(trial.liked.sizes))
    commonest = replace(model, ranker=replace(model.ranker, count=min(model.ranker.count, _CATALOGUE)))
    items = commonest.top(model.encode(trial.ratings, len(trial)), min(_LENGTH, model.size))[0]
    weights = (items != NO_ITEM) * (np.arange(items.shape[1], dtype=np.float32) + 10) ** _DEPTH_POWER
    shares, roots = weights / np.maximum(weights.sum(1, keepdims=True), 1), np.sqrt(weights)

    def centred(candidates: Sequence[Matrix]) -> Matrix:
        stacked: Matrix = np.stack(candidates, dtype=np.float32)
        stacked -= np.einsum("cui,ui->cu", stacked, shares)[..., None]
        stacked *= roots
        return stacked

    lifts, counts = [], []
    for domain, fit in zip(model.domains, parts.interests, strict=True):
        entries, count = fit.encoder.view.weigh(trial.ratings.get(domain, Rows.empty(len(trial))))
        vectors = fit.encoder.project(entries)
        found = [
            dense_at(vectors * emphasis, each, items) for each in fit.decoders for emphasis in fit.emphases
        ]
        if domain == model.target:
            found.append(sparse_at(entries, parts.neighbours, items))
        lifts.append(centred(found))
        counts.append(count)

    (picks,) = centred([hits(trial.liked, items) / trial.liked.sizes[:, None] ** _PICKS_POWER])
    return Shortlists(
        np.column_stack(counts), picks, centred([prior[items] for prior in parts.priors.T]), lifts
    )


def join(folds: Sequence[Shortlists]) -> Shortlists:
    counts, picks, priors, lifts = zip(*folds, strict=True)
    by_domain = [np.concatenate(domain, axis=1) for domain in zip(*lifts, strict=True)]
    return Shortlists(
        np.concatenate(counts), np.concatenate(picks), np.concatenate(priors, axis=1), by_domain
    )
