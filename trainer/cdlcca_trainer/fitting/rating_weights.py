"""Chooses the gains that predict ratings, for the least squared error on held-out users."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cdlcca_models import Model, Rows
from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.weights import Gains
from cdlcca_trainer.measuring.metrics import FEW_USERS, rating_errors
from cdlcca_trainer.measuring.splits import Fold

_MOST_GAIN = 1.5
_MOST_CROWDING = 10
_RIDGE_STEPS = (0.25, 0.5, 2, 4)


def choose_rating_gains(gains: Gains, models: Sequence[Model], folds: Sequence[Fold]) -> Gains:
    """`models` are the folds' own, under default gains."""
    if models[0].stars is None:
        return gains
    plain = _cold_errors(models, folds, ())
    found = [_source_gain(plain, _cold_errors(models, folds, [source])) for source in models[0].stars.maps]
    weights, worths = np.array(found, np.float32).reshape(-1, 2).T
    # So crowded, the sources make a mean weighted by the error that each removes alone.
    crowding = np.minimum(worths[:, None] / np.maximum(worths, 1e-12), _MOST_CROWDING)
    np.fill_diagonal(crowding, 0)
    gains = replace(gains, taste_blend=replace(gains.taste_blend, gains=weights.copy(), crowding=crowding))
    return replace(gains, own_ridges=_own_ridges(gains, models, folds))


def _cold_errors(models: Sequence[Model], folds: Sequence[Fold], sources: Sequence[str]) -> Rows:
    """Every fold's users, one below the other."""
    return Rows.join(
        [
            rating_errors(
                model, model.encode(fold.cold.ratings, len(fold.cold), sources).tastes, fold.cold.truth
            )
            for model, fold in zip(models, folds, strict=True)
        ]
    )


def _source_gain(plain: Rows, moved: Rows) -> tuple[float, float]:
    """The slope of the baseline's errors on what the source adds, and the squared error that it removes."""
    change = moved.values - plain.values
    terms = -change * plain.values, change**2, change != 0
    per_user = np.column_stack([np.bincount(plain.owners, term, len(plain)) for term in terms])
    products, squares, counts = per_user[per_user[:, 1] > 0].T
    if len(counts) < FEW_USERS:
        return 1.0, 1e-3
    # A user's errors go together, so one with hundreds of ratings is not hundreds of witnesses.
    damping = counts**-0.5
    slope = float(np.clip(products @ damping / (squares @ damping), 0, _MOST_GAIN))
    return slope, float(slope**2 * (squares @ damping) / (counts @ damping))


def _own_ridges(gains: Gains, models: Sequence[Model], folds: Sequence[Fold]) -> Vector:
    if sum(np.count_nonzero(fold.warm.ratings[fold.target.name].sizes) for fold in folds) < FEW_USERS:
        return gains.own_ridges
    cases = []
    for model, fold in zip(models, folds, strict=True):
        assert model.stars is not None
        stars = replace(model.stars, blend=gains.taste_blend)
        tastes = replace(model, stars=stars).encode(fold.warm.ratings, len(fold.warm)).tastes
        features = tastes[:, : stars.loadings.shape[1]]
        cases.append((stars, features, fold.warm.ratings[model.target], fold.warm.truth.rated()))

    def squared_error(ridges: Vector) -> float:
        total = 0.0
        for stars, features, own, truth in cases:
            errors = (
                stars.predict_on(replace(stars, own_ridges=ridges).tastes(features, own), truth)
                - truth.values
            )
            total += float(errors**2 @ truth.sizes[truth.owners] ** -0.5)
        return total

    best = gains.own_ridges
    for place in np.eye(len(best), dtype=np.float32):
        best = min([best, *(best * step**place for step in _RIDGE_STEPS)], key=squared_error)
    return best
