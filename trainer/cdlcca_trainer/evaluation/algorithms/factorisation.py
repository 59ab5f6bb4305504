"""SD-SVD and CD-SVD: Cornac's matrix factorisation with biases, of the target alone or beside the source."""

from typing import Any

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice, FactorPredictions, Fit, loss
from cdlcca_trainer.evaluation.protocol import TrainSet
from cdlcca_trainer.measuring.splits import Fold

_RIDGES = 0.02, 0.05, 0.1, 0.2
_FACTORS = 32, 8
_EPOCHS = range(5, 31, 5)
_LEARNING_RATE = 0.015


class Factorisation(Algorithm):
    """Matrix factorisation with biases: CD-SVD if it is `with_source`, and otherwise SD-SVD."""

    def __init__(self, with_source: bool, seed: int) -> None:
        self._with_source, self._seed = with_source, seed

    def choose(self, validation: Fold) -> Choice:
        """Chooses the ridge and then the number of factors on a `validation` fold, with early stopping."""
        ratings = self._ratings(TrainSet.of(validation), warm=True)

        def stopped_early(factors: int, ridge: float) -> tuple[float, Choice]:
            found: list[tuple[float, Choice]] = []
            model = None
            for epochs in _EPOCHS:
                choice = {"factors": factors, "ridge": ridge, "epochs": epochs}
                model = self._descend(ratings, choice | {"epochs": _EPOCHS.step}, model)
                found.append((loss(_predictions(TrainSet.of(validation), model), validation), choice))
                if len(found) > 1 and found[-1][0] > found[-2][0]:
                    break
            return min(found, key=_loss)

        best = min((stopped_early(_FACTORS[0], ridge) for ridge in _RIDGES), key=_loss)
        return min([best, *(stopped_early(count, best[1]["ridge"]) for count in _FACTORS[1:])], key=_loss)[1]

    def fit(self, train: TrainSet, choice: Choice) -> Fit:
        """Fits to `train` under `choice`, once for warm users and once for cold ones.

        As in the paper, the revealed ratings are among the training data, so cold users need their own fit.
        """
        warm, cold = (
            _predictions(train, self._descend(self._ratings(train, warm), choice)) for warm in (True, False)
        )
        return Fit(warm, cold, fits=2)

    def _ratings(self, train: TrainSet, warm: bool) -> Any:
        """The target's items come first, and then the source's."""
        from cornac.data import Dataset  # here, since it takes seconds

        source, target = train.source, train.target
        ratings = target.ratings.together(Rows.join)
        parts = [_entries(target, ratings, 0)]
        if self._with_source:
            parts.insert(0, _entries(source, source.ratings.together(Rows.join), target.width))
        if warm:
            users, items, values = _entries(target, train.revealed, 0)
            parts.append((train.users[users], items, values))
        entries = tuple(map(np.concatenate, zip(*parts, strict=True)))
        if not len(entries[0]):  # no rating has a value, and Cornac needs one: the mean changes nothing
            entries = (np.zeros(1, np.int64),) * 3
        return Dataset(len(ratings), target.width + source.width * self._with_source, {}, {}, entries)

    def _descend(self, ratings: Any, choice: Choice, start: Any = None) -> Any:
        from cornac.models import MF

        so_far = start and {
            "U": start.u_factors,
            "V": start.i_factors,
            "Bu": start.u_biases,
            "Bi": start.i_biases,
        }
        model = MF(
            k=choice["factors"],
            max_iter=choice["epochs"],
            learning_rate=_LEARNING_RATE,
            lambda_reg=choice["ridge"],
            init_params=so_far,
            seed=self._seed,
        )
        return model.fit(ratings)


def _entries(domain: DomainData, ratings: Rows, first_item: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised, so that two scales can share a matrix."""
    rated, biases = ratings.rated(), domain.biases
    return rated.owners, rated.items + np.int64(first_item), (rated.values - biases.mean) / biases.spread


def _predictions(train: TrainSet, model: Any) -> FactorPredictions:
    width, biases, users = train.target.width, train.target.biases, train.users
    bases = biases.mean + biases.spread * (model.global_mean + model.u_biases[users])
    factors = model.u_factors[users], model.i_factors[:width].copy()
    return FactorPredictions(train, model.i_biases[:width].copy(), *factors, bases, biases.spread)


def _loss(found: tuple[float, Choice]) -> float:
    return found[0]
