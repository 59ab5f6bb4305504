"""What text gives items that have few ratings or none."""

from dataclasses import replace

import numpy as np
import pytest

from cdlcca_models import Model, Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.format.layout import read_text, write_model, write_text
from cdlcca_models.kernels import threads
from cdlcca_models.recommending import Options, Recommender
from cdlcca_models.text import describing
from cdlcca_models.text.describing import describe, redescribe
from cdlcca_models.trends import Window, refresh, update
from cdlcca_trainer.fitting import text_weights
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.measuring.metrics import ndcg, ndcg_of_ranks
from tests.support.matrices import to_rows
from tests.text.conftest import SETTINGS
from tests.text.shop import NEW, RARE, RATED, WORDS, fan, rated, reader, scores, titles

UNSPACED = ["爵士乐小号演奏", "ヘビーメタルギター", "เพลงพื้นบ้าน"]


def favourites(model, items, domain="book"):
    return [items[np.argmax(scores(model, fan(model, taste, domain), items))] for taste in range(3)]


def everyone(model, domains):
    return model.encode({each.name: each.rows_of(np.arange(40)) for each in domains}, 40)


def test_a_new_item_ranks_above_the_rated_items_of_other_tastes(described):
    for taste in range(3):
        (listed,), _ = described.top(fan(described, taste), 18)
        suited = described.top(fan(described, taste), 66)[0][0].tolist()
        assert suited.index(NEW[taste]) < min(
            suited.index(item) for item in range(RATED) if item % 3 != taste
        )
        assert set(listed % 3) == {taste}


@pytest.mark.parametrize("field", ["titles", "labels", "descriptions"])
def test_every_field_places_an_item_with_no_new_fit(plain, field):
    assert favourites(describe(plain, reader(field, music=titles())), NEW) == NEW


def test_text_without_spaces_is_matched_by_its_parts(plain):
    given = titles(UNSPACED) | {item: f"新{UNSPACED[item % 3][1:5]}版" for item in NEW}
    assert favourites(describe(plain, reader(music=given)), NEW) == NEW


def test_the_text_of_another_domain_is_enough(plain):
    model = describe(plain, reader(book=titles(), music={item: WORDS[item % 3] for item in NEW}))
    assert favourites(model, NEW) == NEW


def test_a_sequel_goes_to_those_who_liked_the_first_and_not_to_those_who_disliked_it(plain):
    model = describe(plain, reader(music=titles() | {0: "Zorblax", 63: "Zorblax returns"}))
    liked, other, disliked = (
        scores(model, model.encode({"music": each}), [63])[0]
        for each in (rated([0]), rated([3]), rated([0], 1))
    )
    assert liked > 3 * other > 0 > disliked


def test_an_item_leans_on_its_text_less_the_more_raters_it_has(plain, described):
    assert favourites(plain, RARE) != RARE == favourites(described, RARE)
    items = [0, RARE[0]]
    common, rare = scores(described, fan(described, 0), items) - scores(plain, fan(plain, 0), items)
    assert 0 < 5 * common < rare < scores(described, fan(described, 0), NEW)[0]


def test_ratings_since_the_training_take_over_from_text(described):
    def score_for_jazz_fans(metal_fans):
        ratings = {"book": rated([1, 4, 7]), "music": rated([1, 4, NEW[0]])}
        many = {name: Rows.join([rows] * metal_fans) for name, rows in ratings.items()}
        model = refresh(
            described, update(described, Window.empty(), np.arange(metal_fans, dtype=np.uint64), many)
        )
        return scores(model, fan(model, 0), NEW)[0]

    before = scores(described, fan(described, 0), NEW)[0]
    assert before > score_for_jazz_fans(1) > before / 2 > score_for_jazz_fans(10)


def test_with_no_text_in_the_target_the_model_is_untouched(plain):
    assert describe(plain, reader(book=titles())) is plain


def test_items_that_say_nothing_change_no_score(plain, domains):
    model = describe(plain, reader(music={0: None, 63: "?!"}))
    assert np.array_equal(model.known[: plain.size], plain.known)
    assert model.known.sum() == plain.known.sum()
    for ours, theirs in zip(*(each.top(everyone(each, domains), 20) for each in (model, plain)), strict=True):
        assert np.array_equal(ours, theirs)


def test_the_top_is_exact_and_explanations_add_up(described, domains):
    users, allowed = everyone(described, domains), np.arange(described.size) % 5 != 4
    items, found = described.top(users, 25, allowed)
    table = described.scores(users, np.tile(np.arange(described.size, dtype=np.int32), (40, 1)))
    table[users.seen.owners, users.seen.items] = table[:, ~allowed] = -np.inf
    assert np.isin(NEW[0], items)
    assert np.allclose(found, -np.sort(-table)[:, :25], atol=1e-6)

    ratings = {"book": rated([0, 3]), "music": rated([0, 6, 63, 900])}
    for item in (3, RARE[0], NEW[1]):
        why = described.explain(ratings, item)
        assert why.score == pytest.approx(scores(described, described.encode(ratings), [item])[0])
        assert why.score == pytest.approx(
            why.baseline + sum(each.contribution for each in why.because), abs=1e-6
        )


def test_a_batch_that_is_split_among_threads_gets_the_same_lists(described, domains, monkeypatch):
    users = everyone(described, domains)
    alone = [described.top(users.take([user]), 30) for user in range(len(users))]
    monkeypatch.setattr(threads, "_LEAST_WORK_FOR_THREADS", 0)
    assert np.array_equal(described.top(users, 30), np.concatenate(alone, axis=1))


def test_a_new_item_has_similar_items(described):
    page, placed = Recommender(described).similar({"music": np.array([NEW[1]], np.int32)}, Options(k=15))
    assert placed
    assert set(page.items[0] % 3) == {1}
    assert NEW[1] not in page.items


@pytest.mark.parametrize("learnt_again", [True, False])
def test_changed_texts_move_their_items_and_no_vector(described, domains, monkeypatch, learnt_again):
    if not learnt_again:
        monkeypatch.setattr(describing, "_FEW_TEXTS", 0)
    changes = {NEW[0]: WORDS[1], NEW[1]: None, RARE[0]: WORDS[2], RARE[2]: WORDS[0], 70: WORDS[0]}
    model = redescribe(described, reader(music=titles() | changes), reader(music=changes))

    assert (model.text.vocabulary is not described.text.vocabulary) == learnt_again
    assert favourites(model, [NEW[0], NEW[2], 70], "music") == [70, NEW[0], NEW[2]]
    assert favourites(model, RARE) == RARE[::-1]
    assert not model.known[NEW[1]]
    assert everyone(model, domains).pack() == everyone(described, domains).pack()


def test_placing_an_item_again_gives_what_it_had(described, domains, monkeypatch):
    monkeypatch.setattr(describing, "_FEW_TEXTS", 0)
    same = reader(music={item: titles()[item] for item in (0, RARE[0], NEW[0], NEW[1])})
    once, users = redescribe(described, reader(music=titles()), same), everyone(described, domains)
    assert np.allclose(once.top(users, 50)[1], described.top(users, 50)[1], atol=1e-6)
    assert once.text.changes == 4
    assert redescribe(once, reader(music=titles()), same).text.changes == 0  # Over a tenth have changed.


def test_text_is_stored_with_a_model_or_apart(plain, described, domains, tmp_path):
    (whole := tmp_path / "whole").mkdir()
    write_model(replace(described, name="music-1"), whole, {})
    write_text(described, tmp_path, {})
    expected = described.top(everyone(described, domains), 50)
    for model in (Model.load(whole), read_text(plain, tmp_path)):
        assert np.array_equal(model.top(everyone(model, domains), 50), expected)
        assert model.like({"music": np.int32([NEW[0]])})


@pytest.mark.parametrize("series_matter", [True, False])
def test_held_out_items_choose_how_much_likeness_counts(series_matter):
    """Items come in series of three with one name. Users take whole series, or else items at random."""
    random = np.random.default_rng(0)
    picks = [random.choice(200, 3, replace=False)[:, None] * 3 + np.arange(3) for _ in range(600)]
    codes = np.arange(600) if series_matter else random.permutation(600)
    rows = Rows.stack(
        [(np.sort(codes[each.ravel()]).astype(np.int32), np.full(9, np.nan, np.float32)) for each in picks]
    )
    names = {
        item: "".join(map(chr, np.random.default_rng(item // 3).integers(97, 123, 8))) for item in range(600)
    }
    model = fit([], DomainData.here("music", 0, rows, 600, None), SETTINGS, texts=reader(music=names)).model
    weight = model.terms["text"].weights["music"][1]
    assert weight > 0 if series_matter else weight < 48


def test_the_ranks_of_liked_items_give_the_ndcg_of_the_sorted_lists():
    random = np.random.default_rng(0)
    scores, likeness = random.integers(0, 9, (2, 50, 40)).astype(np.float32)  # with many ties
    liked = to_rows(random.random((50, 40)) < 0.1)
    top = np.argsort(-(scores + 2 * likeness), kind="stable")[:, :10].astype(np.int32)
    ranks = text_weights._ranks(scores, likeness, 2, liked.indptr, liked.items)
    np.testing.assert_allclose(ndcg_of_ranks(liked, ranks), ndcg(liked, top))
