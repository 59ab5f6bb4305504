"""CD-LCCA, through the very tuner, trainer and scorer that serve."""

from dataclasses import dataclass

from cdlcca_models import Model, Rows
from cdlcca_models.kernels.arrays import CodeTable, Positions, Vector
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice, Fit
from cdlcca_trainer.evaluation.protocol import Exam, Protocol, Question
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.measuring.metrics import DEPTH
from cdlcca_trainer.tuning.search import tune


class Served(Algorithm):
    def __init__(self, protocol: Protocol) -> None:
        self._given = {"seed": protocol.seed, **protocol.settings}

    def choose(self, validation: Exam) -> Choice:
        return tune([validation.source], [validation.fold], FitSettings.of(self._given), self._given)

    def fit(self, question: Question, choice: Choice) -> Fit:
        """As in service, the revealed ratings arrive after training."""
        source, target = question.source.name, question.target.name
        fitted = fit([question.source], question.target, FitSettings.of(self._given | choice))
        known = {source: question.source.rows_of(question.users), target: question.revealed}

        def answers(*domains: str) -> _Scored:
            return _Scored(fitted.model, known, domains)

        without_source = Fit(answers(target), answers())
        return Fit(answers(source, target), answers(source), fitted.correlations.get(source), without_source)


@dataclass(frozen=True)
class _Scored:
    model: Model
    known: dict[str, Rows]
    only: tuple[str, ...]

    def ratings(self, items: Rows) -> Vector:
        assert self.model.stars is not None
        return self.model.stars.predict_on(self.model.encode(self.known, len(items), self.only).tastes, items)

    def top(self, users: Positions) -> CodeTable:
        known = {domain: rows.take(users) for domain, rows in self.known.items()}
        return self.model.top(self.model.encode(known, len(users), self.only), DEPTH)[0]
