"""The two baselines that treat every user alike."""

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.kernels.arrays import Doubles, Positions
from cdlcca_models.kernels.columns import column_counts, column_sums
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice, FactorPredictions, Fit
from cdlcca_trainer.evaluation.protocol import TrainSet


class ItemMeans(Algorithm):
    """Each item's mean rating, drawn towards the mean of all as if `ridge` more people had given that."""

    grid = tuple({"ridge": ridge} for ridge in (1, 2, 4, 8, 16, 32))

    def fit(self, train: TrainSet, choice: Choice) -> Fit:
        """Returns the shrunk means of the items in `train`, under the ridge in `choice`."""
        target, mean = train.target, train.target.biases.mean
        counts, sums = target.ratings.sum(_item_totals, target.width)
        lifts = (sums - counts * mean) / (counts + choice["ridge"])
        predictions = FactorPredictions.impersonal(train, lifts.astype(np.float32), mean, slope=1)
        return Fit(predictions, predictions)


class MostPopular(Algorithm):
    """Ranks by the number of raters, and predicts the mean of all ratings."""

    def fit(self, train: TrainSet, choice: Choice) -> Fit:
        """Returns the items' numbers of raters in `train` as everyone's scores. There is no `choice`."""
        predictions = FactorPredictions.impersonal(
            train, train.target.raters, train.target.biases.mean, slope=0
        )
        return Fit(predictions, predictions)


def _item_totals(ratings: Rows, width: int) -> tuple[Positions, Doubles]:
    rated = ratings.rated()
    return column_counts(rated, width), column_sums(rated, width)[0]
