"""What every candidate prior and decoder says of each held-out user's likeliest items."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from cdlcca_models import NO_ITEM, Model
from cdlcca_models.arrays import Doubles, Mask, Matrix
from cdlcca_models.fitting.parts import Parts
from cdlcca_models.pairs import dense_at, sparse_at
from cdlcca_trainer.holdout import Trial
from cdlcca_trainer.metrics import hits

_LENGTH = 200
_PICKS_POWER = 0.35  # how far a user with many liked items is kept from outweighing the rest


@dataclass(frozen=True)
class Shortlists:
    """Arrays of users × shortlisted items × candidates, each centred within a user's list."""

    picks: Matrix  # what is to be explained: which items the user liked
    priors: Matrix
    lifts: list[Matrix]  # by domain; the own map's last candidate is the neighbours
    counts: Matrix  # users × domains
    agreement: Doubles  # users × domains: the lift of what they liked, beyond what chance would give

    def of(self, users: Mask) -> "Shortlists":
        lifts = [lift[users] for lift in self.lifts]
        return Shortlists(
            self.picks[users], self.priors[users], lifts, self.counts[users], self.agreement[users]
        )


def shortlist(parts: Parts, model: Model, trial: Trial) -> Shortlists:
    """`model` is `parts` under default gains. Users who liked nothing are left out."""
    judged = np.flatnonzero(trial.liked.sizes)
    liked, ratings = (
        trial.liked.take(judged),
        {name: rows.take(judged) for name, rows in trial.ratings.items()},
    )
    items = model.top(model.encode(ratings, len(judged)), min(_LENGTH, model.size))[0]
    listed = (items != NO_ITEM)[..., None]

    def centred(candidates: Sequence[Matrix]) -> Matrix:
        stacked = np.stack(candidates, axis=-1) * listed
        means = stacked.sum(1, keepdims=True) / np.maximum(listed.sum(1, keepdims=True), 1)
        return np.asarray((stacked - means) * listed, np.float32)

    lifts, counts, agreement = [], [], []
    for domain, fit in zip(model.domains, parts.interests, strict=True):
        entries, count = fit.encoder.view.weigh(ratings.get(domain, liked.empty(len(liked))))
        vectors = fit.encoder.project(entries)
        found = [
            dense_at(vectors * emphasis, each, items) for each in fit.decoders for emphasis in fit.emphases
        ]
        if domain == model.target:
            found.append(sparse_at(entries, parts.neighbours, items))
        lifts.append(centred(found))
        counts.append(count)
        tastes = liked.times(model.composite(domain).decoder) / liked.sizes[:, None]
        agreement.append(_covariances(vectors, tastes, count > 0))

    picks = centred([hits(liked, items) / liked.sizes[:, None] ** _PICKS_POWER])[..., 0]
    priors = centred([prior[items] for prior in parts.priors.T])
    return Shortlists(picks, priors, lifts, np.column_stack(counts), np.column_stack(agreement))


def join(folds: Sequence[Shortlists]) -> Shortlists:
    arrays = [field.name for field in fields(Shortlists) if field.name != "lifts"]
    joined = {name: np.concatenate([getattr(fold, name) for fold in folds]) for name in arrays}
    lifts = [np.concatenate(domain) for domain in zip(*(fold.lifts for fold in folds), strict=True)]
    return replace(folds[0], lifts=lifts, **joined)


def _covariances(vectors: Matrix, tastes: Doubles, present: Mask) -> Doubles:
    """Each user's term of the covariance, which has mean 0 if the domain says nothing of the target."""
    if not present.any():
        return np.zeros(len(vectors))
    terms: Doubles = ((vectors - vectors[present].mean(0)) * (tastes - tastes[present].mean(0))).sum(1)
    return terms
