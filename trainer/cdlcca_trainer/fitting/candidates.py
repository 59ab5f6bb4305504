"""What every candidate prior and decoder says of each held-out user's likeliest items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdlcca_models import NO_ITEM, Model, Rows
from cdlcca_models.fitted_terms import Parts
from cdlcca_models.kernels.arrays import CodeTable, Doubles, Mask, Matrix
from cdlcca_models.kernels.pairs import dense_at, sparse_at
from cdlcca_trainer.measuring.metrics import hits
from cdlcca_trainer.measuring.splits import Trial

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


class Lister:
    """Lists each user's likeliest items once, so that any fit can be laid against the same lists."""

    def __init__(self, model: Model, trial: Trial) -> None:
        """`model` has default gains. Users who liked nothing are left out."""
        self._trial = trial = trial.of(np.flatnonzero(trial.liked.sizes))
        commonest = replace(model, ranker=replace(model.ranker, count=min(model.ranker.count, _CATALOGUE)))
        self._items = items = commonest.top(
            model.encode(trial.ratings, len(trial)), min(_LENGTH, model.size)
        )[0]
        weights = (items != NO_ITEM) * (np.arange(items.shape[1], dtype=np.float32) + 10) ** _DEPTH_POWER
        self._shares, self._roots = weights / np.maximum(weights.sum(1, keepdims=True), 1), np.sqrt(weights)
        (self._picks,) = self._centred(
            [hits(trial.liked, items) / trial.liked.sizes[:, None] ** _PICKS_POWER]
        )

    @property
    def liked(self) -> Rows:
        return self._trial.liked

    def best(self, scores: Doubles, depth: int) -> CodeTable:
        """Each list's best items, by scores that are weighted as the shortlists are."""
        plain = np.divide(scores, self._roots, out=np.full_like(scores, -np.inf), where=self._roots > 0)
        return np.take_along_axis(self._items, np.argsort(-plain, axis=1)[:, :depth], axis=1)

    def shortlists(self, parts: Parts) -> Shortlists:
        trial, items, lifts, counts = self._trial, self._items, [], []
        for domain, fit in zip([*parts.sources, parts.target], parts.interests, strict=True):
            entries, count = fit.encoder.view.weigh(trial.ratings.get(domain.name, Rows.empty(len(trial))))
            vectors = fit.encoder.project(entries)
            found = [
                dense_at(vectors * emphasis, each, items)
                for each in fit.decoders
                for emphasis in fit.emphases
            ]
            if domain is parts.target:
                found.append(sparse_at(entries, parts.neighbours, items))
            lifts.append(self._centred(found))
            counts.append(count)
        priors = self._centred([prior[items] for prior in parts.priors.T])
        return Shortlists(np.column_stack(counts), self._picks, priors, lifts)

    def _centred(self, candidates: Sequence[Matrix]) -> Matrix:
        stacked: Matrix = np.stack(candidates, dtype=np.float32)
        stacked -= np.einsum("cui,ui->cu", stacked, self._shares)[..., None]
        stacked *= self._roots
        return stacked


def join(folds: Sequence[Shortlists]) -> Shortlists:
    counts, picks, priors, lifts = zip(*folds, strict=True)
    by_domain = [np.concatenate(domain, axis=1) for domain in zip(*lifts, strict=True)]
    return Shortlists(
        np.concatenate(counts), np.concatenate(picks), np.concatenate(priors, axis=1), by_domain
    )
