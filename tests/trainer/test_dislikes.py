"""Dislikes move similar items down, though people do pick what they go on to dislike."""

import numpy as np
import pytest

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.data.weighting import LIGHTEST_DISLIKE
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.fitting.fit import fit
from tests.support.matrices import domain, synthetic, to_rows, unweighted_model

SMALL = FitSettings(components=12, own_components=12)
GENRES = 8


@pytest.fixture(scope="module")
def stars():
    return fit([domain("book", synthetic("book"))], domain("music", synthetic("music")), SMALL).model


def rated(items, ratings):
    return Rows.single(np.array(items, np.int32), np.full(len(items), ratings, np.float32))


def of_genre(model, name, genre, rating):
    """How much of the top ten is of a genre, for someone who gives three of its items one rating."""
    user = model.encode({name: rated(genre + GENRES * np.arange(3), rating)})
    return np.count_nonzero(model.top(user, 10)[0] % GENRES == genre)


@pytest.mark.parametrize("name", ["book", "music"])
def test_one_star_takes_a_genre_out_of_the_list(stars, name):
    assert [of_genre(stars, name, genre, 1) for genre in range(GENRES)] == [0] * GENRES
    assert min(of_genre(stars, name, genre, 5) for genre in range(GENRES)) >= 5


def test_an_explanation_says_which_dislike_took_how_much_away(stars):
    found = stars.explain({"book": rated([1, 2, 9], [1, 5, 2])}, item=1)
    assert {(each.item, each.disliked) for each in found.because} == {(1, True), (9, True), (2, False)}
    assert all(each.contribution < 0 for each in found.because if each.disliked)
    assert found.baseline + sum(each.contribution for each in found.because) == pytest.approx(
        found.score, 1e-3
    )


def test_a_low_count_is_a_little_liking():
    plays = DomainData.here(
        "book", 1, to_rows(synthetic("book")), 240, (1, 5), Feedback.of((1, 5), counts=True)
    )
    model = unweighted_model([plays], domain("music", synthetic("music")), SMALL)
    assert of_genre(model, "book", 1, 1) >= 5


def test_thumbs_on_items_shown_at_random_count_as_much_as_likes():
    random = np.random.default_rng(0)
    tastes, likes, domains = random.normal(size=(500, 3)), {}, []
    for name in ("book", "music"):
        likes[name] = tastes @ random.normal(size=(3, 60)) > 0.5
        shown = to_rows((random.random((500, 60)) < 0.3) * (1 + likes[name]))
        domains.append(DomainData.here(name, 1, shown.with_values(shown.values - 1), 60, (0, 1)))
    model = fit(domains[:1], domains[1], SMALL).model
    top = model.top(model.encode({"book": domains[0].ratings.part}, 500), 10)[0]
    assert np.take_along_axis(likes["music"], top, 1).mean() > 0.75
    assert model.encoders["book"].weighting.dislike_weight < LIGHTEST_DISLIKE


def test_ratings_in_the_target_count_though_a_source_tells_the_same():
    random, shelves = np.random.default_rng(0), np.arange(90) // 30
    fond = (np.arange(400) % 3)[:, None] == shelves
    book, music = (
        np.where(fond, 5, 1) * (random.random(fond.shape) < np.where(fond, 0.35, 0.03)) for _ in range(2)
    )
    model = fit([domain("book", book)], domain("music", music), SMALL).model
    liking, disliking = (model.top(model.encode({"music": rated([0, 1, 2], each)}), 10)[0] for each in (5, 1))
    assert liking.max() < 30 <= disliking.min()
