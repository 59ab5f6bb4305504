"""Equation 4 as printed: raw ratings with 0 for a missing one, no ridge, and a pseudo-inverse for N⁻¹."""

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.cca import schedule
from cdlcca_models.cca.operand import Centred
from cdlcca_models.data.domain import DomainData, shared_users
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice, FactorPredictions, Fit
from cdlcca_trainer.evaluation.protocol import TrainSet

_NO_RIDGE = 1e-6  # only keeps an item that nobody rated from dividing by zero
_SWEEPS = 10


class LiteralEquation(Algorithm):
    """The paper's equation 4 with none of the served model's changes."""

    grid = tuple({"components": count} for count in (4, 16, 64))

    def __init__(self, seed: int) -> None:
        self._settings = FitSettings(sweeps=_SWEEPS, seed=seed)

    def fit(self, train: TrainSet, choice: Choice) -> Fit:
        """Fits to `train` under `choice`. It reads no target ratings of a user, so warm equals cold."""
        users = shared_users(train.source, train.target)
        x, y = (
            Centred(_raw(domain), domain.ratings.map(Rows.take, users))
            for domain in (train.source, train.target)
        )
        found = schedule.solve(x, y, choice["components"], _NO_RIDGE, self._settings)
        variates = x.encoder(found.source_weights).encode(train.source.rows_of(train.users))
        decoder = np.linalg.pinv(found.target_weights).T * found.correlations
        predictions = FactorPredictions(train, y.mean, variates, decoder, slope=1 / y.scale)
        return Fit(predictions, predictions, found.correlations)


def _raw(domain: DomainData) -> Weighting:
    """An entry is the rating itself. With no value it is the mean rating, or 1 if there is no scale."""
    mean = domain.biases.mean if domain.scale else 1.0
    return Weighting(mean, 1.0, mean, 0.0, 0.0, np.ones(domain.width, np.float32))
