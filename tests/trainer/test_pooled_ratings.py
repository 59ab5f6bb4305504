"""Predicted ratings of items that have too few raters to be judged on their own."""

from dataclasses import replace

import numpy as np
import pytest

from cdlcca_models.kernels.regression import normal_equations
from cdlcca_models.ratings import pooling
from cdlcca_models.settings import FitSettings
from tests.support.matrices import domain, to_rows, unweighted_model

SMALL = FitSettings(components=4, own_components=4, item_components=1, factors=0)


def genre_lovers(random, genres, items):
    """Users mostly pick from their own of two genres. They give it five stars, and the other genre two."""
    own = genres[:, None] == np.arange(items) % 2
    chances = np.where(own, 0.3, 0.1) * np.where(np.arange(items) < 60, 1, 0.03)
    return np.where(own, 5, 2), random.random(own.shape) < chances


@pytest.mark.parametrize("given", ["book", "music"])
def test_a_seldom_rated_item_is_judged_like_others_that_the_same_people_pick(given):
    random, genres = np.random.default_rng(0), np.arange(2000) % 2
    (books, read), (music, heard) = (genre_lovers(random, genres, items) for items in (60, 160))
    known = {"book": books * read, "music": music * heard * (np.arange(160) < 60)}[given][:50]
    domains = [domain("book", books * read)], domain("music", music * heard)
    rare = np.tile(np.arange(60, 160, dtype=np.int32), (50, 1))

    def error(settings):
        model = unweighted_model(*domains, settings)
        predicted = model.ratings(model.encode({given: to_rows(known)}, 50), rare)
        return np.abs(predicted - music[:50, 60:]).mean()

    assert error(SMALL) < 0.8 * error(replace(SMALL, item_components=0))


def test_an_item_with_no_raters_gets_the_loadings_that_its_traits_predict(monkeypatch):
    monkeypatch.setattr(pooling, "_RIDGE", 1e-3)
    random = np.random.default_rng(0)
    traits, features = (random.normal(size=shape).astype(np.float32) for shape in ((40, 3), (90, 4)))
    features[:, 0], coefficients = 1, random.normal(size=(3, 4))
    coefficients[0, 0] = 0
    residuals = traits @ coefficients @ features.T * (random.random((40, 90)) < 0.3)
    residuals[:5] = 0
    equations = normal_equations(to_rows(residuals), features)
    found = pooling.pooled_loadings(equations, np.full(4, 100, np.float32), np.ones(4), traits)
    assert found == pytest.approx(traits @ coefficients, abs=1e-3)
