"""Chooses the weights that predict ratings, for the least squared error on held-out users."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cdlcca_models import Model, Rows
from cdlcca_models.blend import BlendWeights
from cdlcca_models.kernels.arrays import Vector
from cdlcca_trainer.measuring.metrics import FEW_USERS
from cdlcca_trainer.measuring.scoring import ModelPredictions, rating_errors, sum_by_user
from cdlcca_trainer.measuring.splits import Fold

_MOST_WEIGHT = 1.5
_MOST_CROWDING = 10
_RIDGE_STEPS = (0.25, 0.5, 2, 4)


def choose_rating_weights(
    default: BlendWeights, models: Sequence[Model], folds: Sequence[Fold]
) -> BlendWeights:
    """Improves on the `default` weights, under which each of the `folds` has its one of the `models`."""
    if models[0].predictor is None:
        return default
    plain = _cold_errors(models, folds, ())
    found = [_source_weight(plain, _cold_errors(models, folds, [name])) for name in models[0].predictor.maps]
    slopes, worths = np.array(found, np.float32).reshape(-1, 2).T
    # So crowded, the sources make a mean weighted by the error that each removes alone.
    crowding = np.minimum(worths[:, None] / np.maximum(worths, 1e-12), _MOST_CROWDING)
    np.fill_diagonal(crowding, 0)
    sources = replace(default.rating_sources, base_weights=slopes.copy(), crowding=crowding)
    weights = replace(default, rating_sources=sources)
    return replace(weights, rating_ridges=_own_ridges(weights, models, folds))


def _cold_errors(models: Sequence[Model], folds: Sequence[Fold], sources: Sequence[str]) -> Rows:
    """Every fold's users, one below the other."""
    cases = zip(models, (fold.cold for fold in folds), strict=True)
    return Rows.join(
        [rating_errors(ModelPredictions(model, test.ratings, sources), test) for model, test in cases]
    )


def _source_weight(plain: Rows, moved: Rows) -> tuple[float, float]:
    """The slope of the baseline's errors on what the source adds, and the squared error that it removes."""
    change = moved.values - plain.values
    terms = -change * plain.values, change**2, change != 0
    per_user = np.column_stack([sum_by_user(plain, term) for term in terms])
    products, squares, counts = per_user[per_user[:, 1] > 0].T
    if len(counts) < FEW_USERS:
        return 1.0, 1e-3
    # A user's errors go together, so one with hundreds of ratings is not hundreds of witnesses.
    damping = counts**-0.5
    slope = float(np.clip(products @ damping / (squares @ damping), 0, _MOST_WEIGHT))
    return slope, float(slope**2 * (squares @ damping) / (counts @ damping))


def _own_ridges(weights: BlendWeights, models: Sequence[Model], folds: Sequence[Fold]) -> Vector:
    if sum(np.count_nonzero(fold.warm.ratings[fold.target.name].sizes) for fold in folds) < FEW_USERS:
        return weights.rating_ridges
    cases = []
    for model, fold in zip(models, folds, strict=True):
        assert model.predictor is not None
        predictor, test = replace(model.predictor, blend=weights.rating_sources), fold.warm
        features = predictor.source_features(model.encoded(test.ratings, len(test)))
        cases.append((predictor, features, test.ratings[model.target], test.truth.rated()))

    def squared_error(ridges: Vector) -> float:
        total = 0.0
        for predictor, features, own, truth in cases:
            users = replace(predictor, own_ridges=ridges).user_features(features, own)
            errors = predictor.predict_on(users, truth) - truth.values
            total += float(errors**2 @ truth.sizes[truth.owners] ** -0.5)
        return total

    best = weights.rating_ridges
    for place in np.eye(len(best), dtype=np.float32):
        best = min([best, *(best * step**place for step in _RIDGE_STEPS)], key=squared_error)
    return best
