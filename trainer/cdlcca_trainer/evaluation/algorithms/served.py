"""CD-LCCA, through the very tuner, trainer and scorer that serve."""

from cdlcca_models.settings import FitSettings
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice, Fit
from cdlcca_trainer.evaluation.protocol import EvaluationProtocol, TrainSet
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.measuring.scoring import ModelPredictions
from cdlcca_trainer.measuring.splits import Fold
from cdlcca_trainer.tuning.search import tune


class Served(Algorithm):
    """CD-LCCA as the service runs it, with the settings that the `protocol` fixes."""

    def __init__(self, protocol: EvaluationProtocol) -> None:
        self._given = {"seed": protocol.seed, **protocol.settings}

    def choose(self, validation: Fold) -> Choice:
        """Returns the settings that the tuner finds better than the defaults on the `validation` fold."""
        return tune([validation], FitSettings.of(self._given), self._given)

    def fit(self, train: TrainSet, choice: Choice) -> Fit:
        """Fits to `train` under `choice`. As in service, the revealed ratings arrive after training."""
        source, target = train.source.name, train.target.name
        fitted = fit([train.source], train.target, FitSettings.of(self._given | choice))
        known = {source: train.source.rows_of(train.users), target: train.revealed}

        def predictions(*domains: str) -> ModelPredictions:
            return ModelPredictions(fitted.model, known, domains)

        without_source = Fit(predictions(target), predictions())
        return Fit(
            predictions(source, target), predictions(source), fitted.correlations.get(source), without_source
        )
