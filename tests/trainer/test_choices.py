"""Each term and each choice of a fit, on ratings that are planted so that only it finds the answer."""

from dataclasses import replace

import numpy as np
import pytest

from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms import neighbours
from cdlcca_models.terms.cca_map import fit_own
from cdlcca_models.terms.term import FitInputs
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.tuning.search import users_to_tune_on
from tests.support.matrices import domain, synthetic, to_rows, unweighted_model

USERS = 900
SMALL = FitSettings(components=8, own_components=8)
BOOKS, MUSIC = synthetic("book", USERS, 96, 10), synthetic("music", USERS, 96, 20)


def fitted(music, settings=SMALL, **sources):
    return fit([domain(name, matrix) for name, matrix in sources.items()], domain("music", music), settings)


def top(model, k, **ratings):
    count = len(next(iter(ratings.values()), [0]))
    return model.top(model.encode({name: to_rows(rows) for name, rows in ratings.items()}, count), k)[0]


def stars(values):
    return np.clip(values, 1, 5) * (MUSIC > 0)


def test_popularity_ranks_for_a_user_with_no_ratings():
    chances = np.linspace(0.02, 0.6, 12)
    music = 4 * (np.random.default_rng(0).random((3000, 12)) < chances)
    assert top(fitted(music).model, 3)[0].tolist() == [11, 10, 9]


def test_the_own_map_finds_the_genre_with_no_neighbours():
    model = fitted(MUSIC, replace(SMALL, neighbours=0)).model
    fans = 5 * (np.arange(96) % 8 == np.arange(8)[:, None]) * (np.arange(96) < 24)
    assert (top(model, 3, music=fans) % 8 == np.arange(8)[:, None]).mean() > 0.75


def test_neighbours_find_a_sequel_and_held_out_users_give_them_the_weight(monkeypatch):
    monkeypatch.setattr("cdlcca_models.terms.residual_links._MOST_LINKS", 0)  # They would share the work.
    firsts = np.random.default_rng(0).random((USERS, 150)) < 0.05
    sequels, settings = 4 * np.hstack([firsts, firsts]), replace(SMALL, own_components=2)
    chosen, default = (
        fitted(sequels, settings).model,
        unweighted_model([], domain("music", sequels), settings),
    )
    assert top(chosen, 1, music=5 * np.eye(20, 300))[:, 0].tolist() == list(range(150, 170))
    links, usual = (each.ranker.decoder("neighbours:music").values.max() for each in (chosen, default))
    assert links > 2 * usual


def test_neighbours_that_add_next_to_nothing_are_not_served(monkeypatch):
    def links():
        return fitted(MUSIC).model.ranker.decoder("neighbours:music")

    # Links that point the wrong way get no weight from users, and only a trace from the defaults.
    right = neighbours.fit_neighbours
    monkeypatch.setattr(
        neighbours, "fit_neighbours", lambda *given: (found := right(*given)).with_values(found.values / -20)
    )
    assert not len(links().items)
    monkeypatch.setattr("cdlcca_trainer.fitting.ranking_weights._NEGLIGIBLE", 0)
    assert len(links().items)


@pytest.mark.parametrize("form", [1, 2])
def test_each_smoother_form_of_a_decoder_reaches_items_that_no_shared_user_rated(form):
    books, music = BOOKS * (np.arange(USERS) < 500)[:, None], MUSIC.copy()
    music[:500, :8] = 0
    found = FittedTerms.fit(FitInputs([domain("book", books)], domain("music", music), SMALL)).maps["book"]
    fans = found.encoder.encode(to_rows(5 * (np.arange(48) % 8 == np.arange(8)[:, None])))
    assert ((fans @ found.variants[form][:8].T).argmax(0) == np.arange(8)).sum() >= 7


def test_a_weak_source_gets_less_weight_than_a_strong_one():
    swapped = np.random.default_rng(0).random(USERS) < 0.7
    noisy = np.where(swapped[:, None], np.roll(BOOKS, 1, axis=0), BOOKS)

    def share_of_default(books):
        models = (
            fitted(MUSIC, book=books).model,
            unweighted_model([domain("book", books)], domain("music", MUSIC), SMALL),
        )
        return np.divide(*(np.linalg.norm(each.composite("book").decoder) for each in models))

    assert share_of_default(noisy) < 0.8 * share_of_default(BOOKS)


def test_a_copy_of_a_source_displaces_it_and_an_independent_one_does_not():
    other = np.random.default_rng(0).permutation(USERS)
    music, films = np.hstack([MUSIC, MUSIC[other]]), BOOKS[other]
    copy, independent = (
        fitted(music, book=BOOKS, film=each).model.blend.crowding[:2, :2].sum() for each in (BOOKS, films)
    )
    assert copy > 1.5 > 0.6 > independent


def test_the_source_that_tells_more_of_ratings_displaces_the_other():
    random = np.random.default_rng(0)
    harshness = random.normal(0, 1, (USERS, 1))
    clear, vague = (np.clip(3 + harshness + random.normal(0, noise, (USERS, 4)), 1, 5) for noise in (0.3, 4))
    music = stars(3 + harshness + random.normal(0, 0.5, MUSIC.shape))
    crowding = fitted(music, clear=clear, vague=vague).model.predictor.blend.crowding
    assert crowding[0, 1] > 2 > 0.5 > crowding[1, 0]


def test_a_users_own_bias_is_trusted_as_far_as_people_differ():
    random = np.random.default_rng(0)
    harshness, noise = random.normal(0, 1, (USERS, 1)), random.normal(0, 0.4, MUSIC.shape)
    differ, alike = (
        fitted(stars(3 + spread * harshness + noise)).model.predictor.own_ridges[0] for spread in (1, 0)
    )
    assert differ < 4 < 8 < alike


@pytest.mark.parametrize(("given", "without"), [("book", "taste_components"), ("music", "factors")])
def test_a_taste_that_shows_only_in_stars_is_found(given, without):
    """Everyone picks at random, and half of them love the even items and hate the odd ones."""
    random = np.random.default_rng(0)
    truth = 3 + 1.5 * random.choice([-1, 1], (USERS, 1)) * (-1) ** np.arange(30)
    books, music = (truth * (random.random(truth.shape) < 0.7) for _ in range(2))

    def error(settings):
        model = fitted(music, replace(settings, taste_interests=0), book=books).model
        user = model.encode({given: to_rows(truth[:1] * (np.arange(30) < 20))})
        return np.abs(model.ratings(user, np.arange(20, 30, dtype=np.int32)[None]) - truth[0, 20:]).mean()

    assert error(SMALL) < 0.6 * error(replace(SMALL, **{without: 0}))


def test_a_tuned_model_is_reported_on_users_who_chose_no_setting():
    books, music = domain("book", BOOKS), domain("music", MUSIC)
    tuned_on = users_to_tune_on(UserHoldout(0).split([books], music))
    plain, tuned = (
        fit([books], music, SMALL, tuned_on=users).report["cold"]["users"] for users in (None, tuned_on)
    )
    assert (len(tuned_on), tuned) == (600, pytest.approx(plain / 3, rel=0.05))


def test_a_popular_items_row_is_damped_by_its_number_of_raters():
    music = domain("music", MUSIC)
    flat, tilted = (fit_own(FitInputs([], music, replace(SMALL, tilt=tilt))).variants[0] for tilt in (0, 0.5))
    factors = np.linalg.norm(tilted, axis=1) / np.linalg.norm(flat, axis=1)
    assert factors / factors[0] == pytest.approx((music.raters / music.raters[0]) ** -0.5, rel=1e-4)
