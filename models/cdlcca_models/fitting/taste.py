"""The taste maps: how far above or below the baseline a user would rate each target item."""

from dataclasses import dataclass

import numpy as np

from cdlcca_models.arrays import Mask, Matrix, Vector
from cdlcca_models.composite import Encoder
from cdlcca_models.fitting import lcca
from cdlcca_models.fitting.columns import transposed
from cdlcca_models.fitting.domain import Domain
from cdlcca_models.fitting.interest import shared_users, widely_rated
from cdlcca_models.fitting.operand import Centred
from cdlcca_models.regression import regress
from cdlcca_models.settings import Settings
from cdlcca_models.stars import TasteMap
from cdlcca_models.views import View

_PADDING = 10.0  # keeps a few residuals from looking as sure as many
_OFFSET_RIDGE = 150.0
_FACTOR_SWEEPS = 4


@dataclass(frozen=True)
class TasteFit:
    map: TasteMap
    loadings: Matrix  # target items × the map's features


def fit_taste(source: Domain, target: Domain, interest: Encoder, settings: Settings) -> TasteFit:
    users = shared_users(source, target)
    source_rows = source.ratings.take(users)
    offsets, residuals = target.offsets.split(target.ratings.take(users))
    source_residuals = source.offsets.split(source_rows)[1]
    x = Centred(_residual_view(widely_rated(source_residuals, source.width, settings)), source_residuals)
    y = Centred(_residual_view(np.ones(target.width, bool)), residuals)
    found = lcca.solve(x, y, settings.taste_components, settings.taste_ridge, settings.sweeps, settings.seed)

    interests = min(settings.taste_interests, interest.components)
    taste = TasteMap(source.offsets, x.encoder(found.source_weights), interests)
    leading = Encoder(interest.view, interest.weights[:, :interests], interest.centre[:interests])
    features = taste.features(source_rows, leading.encode(source_rows))
    spread = features.std(0) if len(users) else np.ones(taste.width, np.float32)
    spread[spread < 1e-6] = 1
    features /= spread

    # A missing rating is not a zero, so each item's loadings come from its raters alone.
    ridges = np.full(taste.width, settings.loading_ridge, np.float32)
    loadings = regress(transposed(residuals, target.width), features, ridges)
    loadings += _offset_line(
        features, offsets, residuals.sizes / (residuals.sizes + target.offsets.user_ridge)
    )
    return TasteFit(taste, loadings / spread)


def fit_factors(target: Domain, settings: Settings) -> Matrix:
    """What a user's own ratings are regressed on: 1 for their generosity, the item's offset for how closely
    they follow the crowd, and factors of the residuals by alternating least squares."""
    residuals = target.offsets.split(target.ratings.take(np.flatnonzero(target.active)))[1]
    by_item = transposed(residuals, target.width)
    ridges = np.full(settings.factors, settings.factor_ridge, np.float32)
    noise = np.random.default_rng(settings.seed).standard_normal((len(residuals), len(ridges)), np.float32)
    factors = regress(by_item, noise * np.float32(0.3), ridges)
    for _ in range(_FACTOR_SWEEPS):
        factors = regress(by_item, regress(residuals, factors, ridges), ridges)
    return np.column_stack([np.ones(target.width, np.float32), target.item_offsets, factors])


def _residual_view(usable: Mask) -> View:
    return View(0.0, 1.0, 0.0, 0.5, _PADDING, usable.astype(np.float32))


def _offset_line(features: Matrix, offsets: Vector, shrinkage: np.ndarray) -> Vector:
    """Predicts a user's offset in the target. Each known one was shrunk by `shrinkage`, which this undoes."""
    ridges = np.r_[1, 1, np.full(features.shape[1] - 2, _OFFSET_RIDGE)]
    line = np.linalg.solve((features.T * shrinkage) @ features + np.diag(ridges), features.T @ offsets)
    return line.astype(np.float32)
