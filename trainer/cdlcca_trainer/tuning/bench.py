"""One fold's fit, in which a part can be fitted again under other settings and judged on the same users."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from cdlcca_models.data.domain import DomainData
from cdlcca_models.fitted_terms import Parts, fit_parts
from cdlcca_models.kernels.arrays import Doubles
from cdlcca_models.ratings.taste import TasteFitter
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.cca_map import fit_cross, fit_own
from cdlcca_models.weights import Gains
from cdlcca_trainer.fitting.candidates import Lister
from cdlcca_trainer.fitting.ranking_weights import non_negative
from cdlcca_trainer.fitting.rating_weights import choose_rating_gains
from cdlcca_trainer.measuring.metrics import DEPTH, ndcg, rating_errors
from cdlcca_trainer.measuring.splits import Fold, Trial

PartName = Literal["cross", "own", "tastes", "factors"]


class Bench:
    def __init__(self, sources: Sequence[DomainData], fold: Fold, settings: FitSettings) -> None:
        self._fold, self._gains = fold, Gains.default(len(sources), settings.half_trust)
        self.parts = fit_parts(sources, fold.target, settings)
        self._model = self.parts.model(self._gains)
        # Taste maps stay with these interest maps, whose variates `_model` gives them.
        self._first_cross = self.parts.interests[:-1]
        self._listers: dict[PartName, Lister] = {}
        self._merits: dict[PartName, Doubles] = {}

    def refit(self, parts: Parts, name: PartName, settings: FitSettings) -> Parts:
        """Every other part is kept."""
        *cross, own = parts.interests
        match name:
            case "cross":
                cross = [fit_cross(source, parts.target, own, settings, None) for source in parts.sources]
                return replace(parts, interests=[*cross, own])
            case "own":
                return replace(parts, interests=[*cross, fit_own(parts.target, settings, None)])
            case "tastes":
                maps = zip(parts.sources, self._first_cross, strict=True)
                tastes = [self._taste_fitter.fit_map(source, fit.canonical, settings) for source, fit in maps]
                return replace(parts, tastes=tastes)
            case "factors":
                return replace(parts, factors=self._taste_fitter.fit_factors(settings))

    def adopt(self, parts: Parts) -> None:
        self.parts, self._merits = parts, {}

    def improvement(self, parts: Parts, name: PartName) -> Doubles:
        """Over the adopted fit, for each user: by a sensitive measure, and by the one that users see."""
        if name not in self._merits:
            self._merits[name] = self._merit(self.parts, name)
        return self._merit(parts, name) - self._merits[name]

    @cached_property
    def _taste_fitter(self) -> TasteFitter:
        return TasteFitter(self._fold.target)

    def _merit(self, parts: Parts, name: PartName) -> Doubles:
        trial = self._fold.cold if name in ("cross", "tastes") else self._fold.warm
        if name in ("tastes", "factors"):
            return self._rating_merit(parts, trial)
        if name not in self._listers:
            self._listers[name] = Lister(self._model, trial)
        return self._ranking_merit(parts, self._listers[name])

    def _ranking_merit(self, parts: Parts, lister: Lister) -> Doubles:
        """Under the best gains: how well the lists explain the picks, and NDCG, which is thrice as noisy."""
        lists = lister.shortlists(parts)
        if not lists.picks.size:
            return np.empty((2, 0))
        weights = self._gains.blend.weights(lists.counts).T[..., None]
        lifts = (lift * weight for lift, weight in zip(lists.lifts, weights, strict=True))
        terms = np.concatenate([lists.priors, *lifts], dtype=np.float64).reshape(-1, lists.picks.size)
        scores = non_negative(terms @ terms.T, terms @ lists.picks.ravel()) @ terms
        scores = scores.reshape(lists.picks.shape)
        return np.stack(
            [-((lists.picks - scores) ** 2).sum(1), ndcg(lister.liked, lister.best(scores, DEPTH))]
        )

    def _rating_merit(self, parts: Parts, trial: Trial) -> Doubles:
        """Under the best gains: the squared error with heavy users damped, and as it is."""
        model = replace(self._model, stars=parts.stars(self._gains))
        model = replace(model, stars=parts.stars(choose_rating_gains(self._gains, [model], [self._fold])))
        errors = rating_errors(model, model.encode(trial.ratings, len(trial)).tastes, trial.truth)
        squares = np.bincount(errors.owners, errors.values**2, len(trial))
        return -np.stack([squares / np.sqrt(np.maximum(errors.sizes, 1)), squares])
