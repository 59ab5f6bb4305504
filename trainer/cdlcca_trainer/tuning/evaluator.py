"""One fold's fit, in which a part can be fitted again under other settings and judged on the same users."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.kernels.arrays import Doubles
from cdlcca_models.ratings.taste import TasteFitter
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.cca_map import fit_cross, fit_own
from cdlcca_models.terms.term import FitInputs
from cdlcca_trainer.fitting.candidates import CandidateGenerator
from cdlcca_trainer.fitting.ranking_weights import Stacker
from cdlcca_trainer.fitting.rating_weights import choose_rating_weights
from cdlcca_trainer.fitting.signals import Signal
from cdlcca_trainer.measuring.scoring import ModelPredictions, score
from cdlcca_trainer.measuring.splits import Fold

PartName = Literal["cross", "own", "tastes", "factors"]


class FoldEvaluator:
    """Fits a `fold` under the first `settings`. A fit is judged under the weights that training picks."""

    def __init__(self, fold: Fold, settings: FitSettings) -> None:
        self._fold = fold
        # Taste maps stay with this first fit's CCA maps, whose variates `_model` gives them.
        self._first = self.fitted = FittedTerms.fit(FitInputs(fold.sources, fold.target, settings))
        self._model = self.fitted.model(self.fitted.default_weights())
        self._candidates = [CandidateGenerator(self._model, test) for test in (fold.cold, fold.warm)]
        self._merits: dict[PartName, Doubles] = {}

    def refit(self, fitted: FittedTerms, name: PartName, settings: FitSettings) -> FittedTerms:
        """Returns `fitted` with the part of that `name` fitted again under these `settings`."""
        inputs, own = replace(fitted.inputs, settings=settings), fitted.maps[self._model.target]
        if name == "factors":
            return replace(fitted, factors=self._taste_fitter.fit_factors(settings))
        if name == "tastes":
            maps, fit = self._first.maps, self._taste_fitter.fit_map
            tastes = {each.name: fit(each, maps[each.name].canonical, settings) for each in inputs.sources}
            return replace(fitted, tastes=tastes)
        fits = (
            [fit_own(inputs)] if name == "own" else [fit_cross(each, own, inputs) for each in inputs.sources]
        )
        return replace(fitted, terms=fitted.terms | {each.term.name: each for each in fits})

    def adopt(self, fitted: FittedTerms) -> None:
        """Makes `fitted` the fit that others must improve on."""
        self.fitted, self._merits = fitted, {}

    def improvement(self, fitted: FittedTerms, name: PartName) -> Doubles:
        """Returns how much better `fitted` is than the adopted fit in the part `name`, for each user.

        There is a row for a sensitive measure and one for the reported measure.
        """
        merit = self._ranking_merit if name in ("cross", "own") else self._rating_merit
        warm = name in ("own", "factors")
        if name not in self._merits:
            self._merits[name] = merit(self.fitted, warm)
        return merit(fitted, warm) - self._merits[name]

    @cached_property
    def _taste_fitter(self) -> TasteFitter:
        return self._first.taste_fitter()

    def _ranking_merit(self, fitted: FittedTerms, warm: bool) -> Doubles:
        """How well the scores explain the candidates' picks, and NDCG, which is thrice as noisy."""
        stacker, lists = Stacker(fitted), [each.scores(fitted) for each in self._candidates]
        weights = stacker.choose([Signal()] * len(self._fold.sources), *lists)
        test = self._fold.warm if warm else self._fold.cold
        ndcg = score(ModelPredictions(fitted.model(weights), test.ratings), test).ndcg
        return np.stack([stacker.merits(weights, lists[warm]), ndcg[test.liked.sizes > 0]])

    def _rating_merit(self, fitted: FittedTerms, warm: bool) -> Doubles:
        """The squared error with heavy users damped, and as it is."""
        default, test = fitted.default_weights(), self._fold.warm if warm else self._fold.cold
        model = replace(self._model, predictor=fitted.predictor(default))
        model = replace(
            model, predictor=fitted.predictor(choose_rating_weights(default, [model], [self._fold]))
        )
        found = score(ModelPredictions(model, test.ratings), test, most_lists=0)
        return -np.stack([found.squared_error / np.sqrt(np.maximum(found.rated, 1)), found.squared_error])
