"""The taste maps: how far above or below the baseline a user would rate each target item."""

from dataclasses import dataclass

import numpy as np

from cdlcca_models.arrays import Doubles, Mask, Matrix, Vector
from cdlcca_models.fitting import schedule
from cdlcca_models.fitting.columns import transposed
from cdlcca_models.fitting.domain import Domain, shared_users, widely_rated
from cdlcca_models.fitting.operand import Centred
from cdlcca_models.regression import regress
from cdlcca_models.settings import Settings
from cdlcca_models.stars import TasteMap
from cdlcca_models.views import View

_PADDING = 10.0  # keeps a few residuals from looking as sure as many
_OFFSET_RIDGE = 150.0


@dataclass(frozen=True)
class TasteFit:
    map: TasteMap
    loadings: Matrix  # target items × the map's features


class TasteFitter:
    """Holds the target's residuals, which every source's map and its own factors are fitted to."""

    def __init__(self, target: Domain, settings: Settings) -> None:
        self._target, self._settings = target, settings
        self._offsets, self._residuals = target.offsets.split(target.ratings)
        self._by_item = transposed(self._residuals, target.width)

    def fit_map(self, source: Domain, interest_variates: Matrix) -> TasteFit:
        target, settings = self._target, self._settings
        users = shared_users(source, target)
        source_offsets, source_residuals = source.offsets.split(source.ratings.take(users))
        usable = widely_rated(source_residuals, source.width, settings.least_raters)
        x = Centred(_residual_view(usable), source_residuals)
        y = Centred(_residual_view(np.ones(target.width, bool)), self._residuals.take(users))
        found = schedule.solve(x, y, settings.taste_components, settings.taste_ridge, settings)

        interests = min(settings.taste_interests, interest_variates.shape[1])
        taste = TasteMap(source.offsets, x.encoder(found.source_weights), interests)
        features = taste.arrange(source_offsets, found.source_variates, interest_variates)
        spread = features.std(0, np.float64) if len(users) else np.ones(taste.width)
        spread[spread < 1e-6] = 1
        features /= spread

        # A missing rating is not a zero, so each item's loadings come from its raters alone.
        everyone = np.zeros((len(self._residuals), taste.width), np.float32)
        everyone[users] = features
        loadings = regress(self._by_item, everyone, np.full(taste.width, settings.loading_ridge, np.float32))
        counts = self._residuals.sizes[users]
        loadings += _offset_line(
            features, self._offsets[users], counts / (counts + target.offsets.user_ridge)
        )
        loadings /= spread
        return TasteFit(taste, loadings)

    def fit_factors(self) -> Matrix:
        """By alternating least squares on the residuals, begun on a sample if they are many."""
        settings, residuals, width = self._settings, self._residuals, self._target.width
        ridges = np.full(settings.factors, settings.factor_ridge, np.float32)
        users = schedule.sample_users(len(residuals), len(residuals.items), settings)
        by_user = residuals if users is None else residuals.take(users)
        by_item = self._by_item if users is None else transposed(by_user, width)

        tastes = np.random.default_rng(settings.seed).normal(0, 0.3, (len(by_user), len(ridges)))
        factors = regress(by_item, tastes.astype(np.float32), ridges)
        for _ in range(settings.sweeps - 1):
            factors = regress(by_item, regress(by_user, factors, ridges), ridges)
        for _ in range(settings.final_sweeps):
            factors = regress(self._by_item, regress(residuals, factors, ridges), ridges)
        return factors


def _residual_view(usable: Mask) -> View:
    return View(0.0, 1.0, 0.0, 0.5, _PADDING, usable.astype(np.float32))


def _offset_line(features: Matrix, offsets: Vector, shrinkage: Doubles) -> Doubles:
    """Predicts a user's offset in the target. Each known one was shrunk by `shrinkage`, which this undoes."""
    ridges = np.r_[1, 1, np.full(features.shape[1] - 2, _OFFSET_RIDGE)]
    line = np.linalg.solve((features.T * shrinkage) @ features + np.diag(ridges), features.T @ offsets)
    return line.astype(np.float64)
