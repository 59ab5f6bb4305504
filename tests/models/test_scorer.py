import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models import Rows, UserVectors
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.demo.synthetic import GENRES
from tests.support.matrices import domain, synthetic, unweighted_model

EVERY_ITEM = np.arange(240, dtype=np.int32)[None]


def rate(items, rating=5):
    return Rows.single(np.array(items, np.int32), np.full(len(items), rating, np.float32))


def profile(domains, *users):
    return {name: each.ratings.part.take(np.array(users)) for name, each in domains.items()}


def test_a_taste_carries_over_to_another_domain(model):
    for genre in range(len(GENRES)):
        top = model.top(model.encode({"book": rate(range(genre, 48, len(GENRES)))}), 5)[0]
        assert set(top[0] % len(GENRES)) == {genre}


def test_a_batch_answers_as_its_users_do_alone_bit_for_bit(model, domains):
    batch = model.encode(profile(domains, *range(40)), 40)
    items, scores = model.top(batch, 10)
    for user in range(40):
        alone = model.encode(profile(domains, user))
        assert_array_equal(model.top(alone, 10), (items[[user]], scores[[user]]))
        assert_allclose(model.scores(alone, items[[user]])[0], scores[user], rtol=1e-4)
        assert_array_equal(model.ratings(alone, items[[user]])[0], model.ratings(batch, items)[user])


def test_only_the_named_domains_move_the_scores_but_seen_items_stay_out(model):
    ratings = {"book": rate([1, 9]), "click": rate([2, 10], np.nan), "music": rate([0, 1, 9])}
    assert model.sources_used(model.encode(ratings)) == [["book", "click", "music"]]
    books_only = model.encode(ratings, only={"book"})
    assert model.sources_used(books_only) == [["book"]]
    expected = model.scores(model.encode({"book": ratings["book"]}), EVERY_ITEM)
    assert_array_equal(model.scores(books_only, EVERY_ITEM), expected)
    assert set(model.top(books_only, 240)[0][0]) == {-1, *range(2, 239)} - {9}


def test_ratings_of_items_that_the_model_lacks_change_no_score(model):
    plain, more = (
        model.encode({"book": rate([3])}),
        model.encode({"book": rate([3, 999]), "music": rate([239, 500])}),
    )
    assert model.sources_used(more) == [["book"]]
    assert_array_equal(model.scores(more, EVERY_ITEM), model.scores(plain, EVERY_ITEM))
    assert_array_equal(model.ratings(more, EVERY_ITEM[:, :239]), model.ratings(plain, EVERY_ITEM[:, :239]))


def test_an_item_that_the_model_lacks_has_no_score_and_the_users_average_rating(model, domains):
    lacking = np.array([[239, 240, -1]], np.int32)
    rater = model.encode({"music": Rows.single(np.array([1, 2, 3], np.int32), np.float32([1, np.nan, 2]))})
    assert np.isnan(model.scores(rater, lacking)).all()
    assert_allclose(model.ratings(rater, lacking), 1.5)
    assert_allclose(
        model.ratings(model.encode({}), lacking), domains["music"].ratings.part.values.mean(), atol=0.1
    )


def test_a_harsh_rater_of_books_is_expected_to_be_harsh_with_music(model):
    harsh, kind = (model.ratings(model.encode({"book": rate(range(30), n)}), EVERY_ITEM) for n in (1, 5))
    assert (kind - harsh).mean() > 1.5
    assert 1 <= harsh.min() <= kind.max() <= 5


@pytest.mark.parametrize("only", [None, {"click"}, {"music"}, set()])
def test_an_explanation_adds_up(model, domains, only):
    for user in range(8):
        ratings = profile(domains, user)
        item = int(model.top(model.encode(ratings), 1)[0][0, 0])
        score, baseline, because = model.explain(ratings, item, only)
        parts = [reason.contribution for reason in because]
        assert baseline + sum(parts) == pytest.approx(score, rel=1e-3, abs=1e-7)
        assert parts == sorted(parts, reverse=True)
        assert only is None or {reason.domain for reason in because} <= only


@pytest.mark.parametrize("source", ["book", "music"])
def test_similar_items_share_a_genre(model, source):
    top = model.top(model.like({source: np.int32([3])}), 4)[0][0]
    assert set(top % len(GENRES)) == {3}
    assert source == "book" or 3 not in top


@pytest.mark.parametrize(("source", "item"), [("music", 239), ("book", 240), ("book", -1), ("film", 0)])
def test_nothing_is_like_an_item_that_the_model_cannot_place(model, source, item):
    assert model.like({source: np.int32([item])}) is None


def test_vectors_survive_the_cache(model, domains):
    users = model.encode(profile(domains, 1, 2, 3), 3)
    again = UserVectors.unpack(users.pack())
    items = np.repeat(EVERY_ITEM, 3, axis=0)
    assert_array_equal(model.top(again, 50), model.top(users, 50))
    assert_array_equal(model.ratings(again, items), model.ratings(users, items))


def test_rating_a_rare_item_shows_nothing_of_its_few_raters():
    books, music = synthetic("book"), synthetic("music")
    for matrix in (books, music):
        matrix[:, :2] = 0
        matrix[:2, 0] = matrix[:3, 1] = 5
    model = unweighted_model([domain("book", books)], domain("music", music), FitSettings())
    nobody = model.encode({})
    for name in ("book", "music"):
        two_raters, three_raters = (model.encode({name: rate([item])}) for item in (0, 1))
        assert_array_equal(model.scores(two_raters, EVERY_ITEM), model.scores(nobody, EVERY_ITEM))
        assert model.sources_used(three_raters) == [[name]]
    by_book = model.ratings(model.encode({"book": rate([0])}), EVERY_ITEM)
    assert_array_equal(by_book, model.ratings(nobody, EVERY_ITEM))
