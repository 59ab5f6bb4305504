"""Chooses how far each domain's dislikes move similar items down, on held-out users."""

from collections.abc import Sequence

import numpy as np

from cdlcca_models import Model
from cdlcca_models.data.weighting import LIGHTEST_DISLIKE
from cdlcca_models.kernels.arrays import Matrix
from cdlcca_trainer.fitting.candidates import CandidateGenerator
from cdlcca_trainer.fitting.ranking_weights import agreement
from cdlcca_trainer.measuring.metrics import FEW_USERS

# People did choose what they dislike, so a free fit would often make the weight positive.
_WEIGHTS = (LIGHTEST_DISLIKE, -0.25, -0.5, -1.0)


def choose_dislike_weights(
    models: Sequence[Model], cold: Sequence[CandidateGenerator], warm: Sequence[CandidateGenerator]
) -> dict[str, float]:
    """Chooses each source's weight on cold users, and the target's on warm ones.

    Args:
        models: Each fold's, with its terms' weights chosen and with the lightest dislikes.
        cold: Each fold's candidates for users with no rating in the target.
        warm: Those for users with some.

    Returns:
        The weights by domain, for the domains in which enough of the users have a dislike.
    """
    chosen = {}
    for domain in models[0].domains:
        folds = list(zip(models, warm if domain == models[0].target else cold, strict=True))
        if sum(lists.users_with_dislikes(model, domain) for model, lists in folds) >= FEW_USERS:
            light, heavy = (
                np.concatenate([lists.of_model(m.with_dislike_weights({domain: end})) for m, lists in folds])
                for end in (_WEIGHTS[0], _WEIGHTS[-1])
            )
            chosen[domain] = _best(light, heavy, np.concatenate([lists.picks for _, lists in folds]))
    return chosen


def _best(light: Matrix, heavy: Matrix, picks: Matrix) -> float:
    """Scores are linear in the weight, so those under the two extreme weights give all the others."""

    def explained(weight: float) -> float:
        share = np.float32((weight - _WEIGHTS[0]) / (_WEIGHTS[-1] - _WEIGHTS[0]))
        return agreement(light + (heavy - light) * share, picks)

    return max(_WEIGHTS, key=explained)
