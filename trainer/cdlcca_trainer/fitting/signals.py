"""Whether a source says anything of the target: do a user's own ratings in it beat another person's?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_models import Model
from cdlcca_trainer.measuring.metrics import NORMAL_95, standard_errors
from cdlcca_trainer.measuring.scoring import ModelPredictions, rating_errors, sum_by_user
from cdlcca_trainer.measuring.splits import Fold

_BEYOND_CHANCE = 2.5  # standard errors
_EFFECT_WORTH_HAVING = 0.2  # standard deviations of one user's term, which is Cohen's "small"
_LEAST_USERS = 200  # A map that was fitted on fewer is too poor to show that its source has no signal.


@dataclass(frozen=True)
class Signal:
    """How far above chance a source is, in standard errors. None where too few `users` can tell."""

    users: int = 0
    ranking: float | None = None
    rating: float | None = None

    @property
    def is_doubtful(self) -> bool:
        """Whether its effect on rankings was measured, and could be chance."""
        return self.ranking is not None and self.ranking <= _BEYOND_CHANCE

    @property
    def may_rank(self) -> bool:
        """True unless an effect on rankings that is worth having is ruled out."""
        if not self.is_doubtful or self.users < _LEAST_USERS:
            return True
        return bool((self.ranking or 0) + NORMAL_95 > _EFFECT_WORTH_HAVING * self.users**0.5)

    @property
    def is_absent(self) -> bool:
        """Whether the source should be left out."""
        return not self.may_rank and (self.rating or 0) <= _BEYOND_CHANCE


def find_signal(source: str, models: Sequence[Model], folds: Sequence[Fold]) -> Signal:
    """Tests a `source` on the cold users of the `folds`, each fold with its one of the `models`."""
    ranking, rating = [np.empty(0)], [np.empty(0)]
    for model, fold in zip(models, folds, strict=True):
        if len(test := fold.cold.with_ratings_in([source])) < 2:
            continue
        known, composite = test.ratings[source], model.composite(source)
        vectors = composite.encoder.encode(known)
        liked = test.liked.matmul(composite.decoder) / np.maximum(test.liked.sizes, 1)[:, None]
        ranking.append(((vectors - vectors.mean(0)) * (liked - liked.mean(0))).sum(1))
        if model.predictor:
            others = known.take(np.roll(np.arange(len(test)), 1))
            right, wrong = (
                rating_errors(ModelPredictions(model, {source: each}), test) for each in (known, others)
            )
            saved = sum_by_user(right, wrong.values**2 - right.values**2)
            rating.append(saved / np.sqrt(np.maximum(right.sizes, 1)))
    terms = np.concatenate(ranking)
    return Signal(len(terms), standard_errors(terms), standard_errors(np.concatenate(rating)))
