"""Whole fits, judged on users whom they never saw in the target."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models.format import files
from cdlcca_models.format.layout import write_model
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.measuring.metrics import ndcg, relative_lift
from tests.support.matrices import domain, synthetic, to_rows, to_scipy

SMALL = FitSettings(components=24, own_components=32)
USERS, TESTED = 2400, np.arange(800)
BOOKS, MUSIC = synthetic("book", USERS, each=12), synthetic("music", USERS)


def fitted(music=MUSIC, **sources):
    target = domain("music", music).without(TESTED)
    return fit([domain(name, matrix) for name, matrix in sources.items()], target, SMALL)


def judge(model, **known):
    """NDCG@10 and RMSE."""
    users = model.encode({name: to_rows(matrix[TESTED]) for name, matrix in known.items()}, len(TESTED))
    truth = to_rows((MUSIC - known.get("music", 0))[TESTED])
    ranking = np.nanmean(ndcg(truth.where(truth.values >= 4), model.top(users, 10)[0]))
    return ranking, np.sqrt(
        np.mean((model.predictor.predict_on(users.rating_features, truth) - truth.values) ** 2)
    )


@pytest.fixture(scope="module")
def from_books():
    return fitted(book=BOOKS)


def test_a_source_beats_popularity_and_a_users_own_ratings_add_to_it(from_books):
    model, told = from_books.model, MUSIC * (np.random.default_rng(0).random(MUSIC.shape) < 0.3)
    (popular, plain_error), (cold, cold_error) = judge(model), judge(model, book=BOOKS)
    assert cold > 1.5 * popular
    assert cold_error < 0.96 * plain_error
    assert judge(model, book=BOOKS, music=told)[1] < 0.99 * cold_error


def test_the_report_foretells_how_new_users_fare(from_books):
    pair, (ranking, error) = from_books.report["pairs"]["book"], judge(from_books.model, book=BOOKS)
    assert (pair["verdict"], pair["shared_users"]) == ("helps", USERS - len(TESTED))
    assert pair["ndcg"] == pytest.approx(ranking, rel=0.08)
    assert pair["rmse"] == pytest.approx(error, rel=0.03)
    assert from_books.report["warm"]["gain"]["low"] > pair["gain"]["low"] > 0


def test_two_halves_of_a_source_rank_better_than_either():
    side = np.random.default_rng(0).random(BOOKS.shape[1]) < 0.5
    halves = {"left": BOOKS * side, "right": BOOKS * ~side}
    both = judge(fitted(**halves).model, **halves)[0]
    for name, half in halves.items():
        assert both > 1.05 * judge(fitted(**{name: half}).model, **{name: half})[0]


def test_a_source_of_shuffled_users_changes_nothing(from_books):
    noise = np.random.default_rng(0).permutation(synthetic("film", USERS))
    found = fitted(book=BOOKS, noise=noise)
    assert found.report["pairs"]["noise"]["verdict"] == "no signal"
    assert list(found.model.domains) == ["book", "music"]
    assert judge(found.model, book=BOOKS, noise=noise) == judge(from_books.model, book=BOOKS)


def test_a_source_that_shows_only_how_harsh_people_are_helps_ratings_and_not_ranks():
    random = np.random.default_rng(0)
    harshness = random.normal(0, 1, (USERS, 1))
    survey = np.clip(3 + harshness + random.normal(0, 1, (USERS, 6)), 1, 5)
    music = np.clip(3 + harshness + random.normal(0, 0.5, MUSIC.shape), 1, 5) * (MUSIC > 0)
    pair = fitted(music, survey=survey).report["pairs"]["survey"]
    assert pair["verdict"] == "helps ratings only"
    assert pair["rmse"] < 0.7 * pair["item_mean_rmse"]


def test_items_that_no_shared_user_rated_are_ranked_by_taste_too():
    """Users who exist only in the target show which of its items go together."""
    books, music = BOOKS.copy(), MUSIC.copy()
    books[1600:], music[:1600, :8] = 0, 0
    model = fitted(music, book=books).model
    fans = to_rows(5 * (np.arange(48) % 8 == np.arange(8)[:, None]))
    scores = model.scores(model.encode({"book": fans}, 8), np.tile(np.arange(8, dtype=np.int32), (8, 1)))
    assert_array_equal(scores.argmax(0), np.arange(8))


def test_held_out_users_too_few_for_another_fit_still_count(monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.measuring.holdout._ENOUGH_USERS", 60)
    books, rest = domain("book", BOOKS), domain("music", MUSIC).without(TESTED)
    (fold,) = UserHoldout(0).split([books], rest)
    music = np.column_stack([MUSIC, np.isin(np.arange(USERS), fold.cold.users) * 5])

    model = fitted(music, book=BOOKS).model

    assert model.known[-1]
    assert model.composite("book").decoder[-1].any()
    assert not model.composite("music").encoder.weights[-1].any()  # so there was no second fit


def test_the_same_data_and_seed_give_the_same_model(from_books, tmp_path):
    def checksums(model, name):
        (tmp_path / name).mkdir()
        write_model(model, tmp_path / name, {})
        return files.read_manifest(tmp_path / name)

    assert checksums(fitted(book=BOOKS).model, "again") == checksums(from_books.model, "first")


def test_no_held_out_rating_reaches_a_folds_fit():
    music = domain("music", MUSIC)
    folds, held = UserHoldout(0).split([domain("book", BOOKS)], music), []
    for fold in folds:
        users = np.flatnonzero(fold.target.ratings.part.sizes == 0)
        held += list(users)
        assert "music" not in fold.cold.ratings
        truth, told, hidden = (
            to_scipy(rows, 240).toarray()
            for rows in (fold.cold.truth, fold.warm.ratings["music"], fold.warm.truth)
        )
        assert_array_equal(truth, MUSIC[users] * (fold.target.raters > 0))
        assert_array_equal(told + hidden, truth)
    assert sorted(held) == list(range(USERS))


@settings(max_examples=60)
@given(
    st.sampled_from([1, 2, 5, 31, 70]),
    st.lists(st.tuples(st.integers(1, 12), st.sampled_from([0.05, 0.5, 1])), min_size=1, max_size=3),
    st.sampled_from(["any", "equal", "implicit", "unrated"]),
    st.integers(0, 99),
)
def test_any_handful_of_ratings_gives_a_usable_model(users, shapes, kind, seed):
    random, domains = np.random.default_rng(seed), []
    for number, (items, density) in enumerate(shapes):
        stars = random.integers(1, 6, (users, items)) if kind == "any" else np.full((users, items), 4.0)
        matrix = stars * (random.random((users, items)) < density)
        matrix[0, 0] = 4
        if kind == "unrated":
            matrix[matrix > 0] = np.nan
        domains.append(domain(f"d{number}", matrix, None if kind == "implicit" else (1.0, 5.0)))
    *sources, target = domains

    model = fit(sources, target, SMALL).model

    people = model.encode({each.name: each.ratings.part for each in domains}, users)
    items, scores = model.top(people, 12)
    assert model.is_finite()
    assert_array_equal(np.isfinite(scores).sum(1), model.known.sum() - target.ratings.part.sizes)
    if kind != "implicit":
        stars = model.ratings(people, items)
        assert ((stars >= 1) & (stars <= 5)).all()
        assert kind != "equal" or np.allclose(stars, 4)


def test_ndcg_by_hand():
    liked = to_rows(np.array([[1, 0, 1], [0, 0, 0]]))
    top = np.full((2, 10), -1, np.int32)
    top[:, :2] = 1, 2
    assert_allclose(ndcg(liked, top), [(1 / np.log2(3)) / (1 + 1 / np.log2(3)), np.nan])


def test_the_interval_of_a_gain_holds_the_truth_nineteen_times_in_twenty():
    random, held = np.random.default_rng(0), 0
    for _ in range(1000):
        ease = random.exponential(size=300)
        gain = relative_lift(1.2 * ease * random.exponential(size=300), ease * random.exponential(size=300))
        held += gain["low"] < 0.2 < gain["high"]
    assert 925 < held < 975
