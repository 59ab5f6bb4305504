"""Whether a source says anything of the target: do a user's own ratings in it beat another person's?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_models import Model
from cdlcca_trainer.measuring.metrics import rating_errors, standard_errors
from cdlcca_trainer.measuring.splits import Fold

_BEYOND_CHANCE = 2.5  # standard errors


@dataclass(frozen=True)
class Signal:
    """In standard errors above chance; None where too few users can tell."""

    users: int
    ranking: float | None
    rating: float | None

    @property
    def ranks(self) -> bool:
        return self.ranking is None or self.ranking > _BEYOND_CHANCE

    @property
    def is_absent(self) -> bool:
        return not self.ranks and (self.rating or 0) <= _BEYOND_CHANCE


def find_signal(source: str, models: Sequence[Model], folds: Sequence[Fold]) -> Signal:
    ranking, rating = [np.empty(0)], [np.empty(0)]
    for model, fold in zip(models, folds, strict=True):
        users = np.flatnonzero(fold.cold.ratings[source].sizes)
        if len(users) < 2:
            continue
        trial, composite = fold.cold.of(users), model.composite(source)
        vectors = composite.encoder.encode(trial.ratings[source])
        tastes = trial.liked.times(composite.decoder) / np.maximum(trial.liked.sizes, 1)[:, None]
        ranking.append(((vectors - vectors.mean(0)) * (tastes - tastes.mean(0))).sum(1))
        if model.stars:
            theirs = model.encode({source: trial.ratings[source]}, len(users)).tastes
            right, wrong = (
                rating_errors(model, each, trial.truth) for each in (theirs, np.roll(theirs, 1, 0))
            )
            saved = np.bincount(right.owners, wrong.values**2 - right.values**2, len(users))
            rating.append(saved / np.sqrt(np.maximum(right.sizes, 1)))
    terms = np.concatenate(ranking)
    return Signal(len(terms), standard_errors(terms), standard_errors(np.concatenate(rating)))
