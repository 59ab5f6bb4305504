"""Fitting, asking and saving."""

import copy
import inspect
import json
import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn import exceptions
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from cdlcca import CDLCCA, NotFittedError, recommend_mixed
from cdlcca.arguments import ListArguments
from cdlcca.commands.recommend import recommend
from cdlcca_inference.arms import Assigner
from cdlcca_inference.batch import BatchRecommender
from cdlcca_inference.snapshot import SnapshotReader
from cdlcca_models import DamagedModelError
from cdlcca_models.recommending import Options
from cdlcca_models.settings import FitSettings
from cdlcca_store.importing import import_ratings
from cdlcca_store.importing_events import import_events
from cdlcca_trainer.demo.synthetic import Population
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.python.frames import BOOKS, ITEMS, MUSIC, SMALL, USERS, named, numbered, profile

FAN = {"b0": 5, "b3": 4, "b6": 5}


def profiles(prefix):
    items = st.integers(0, ITEMS - 1).map(lambda number: f"{prefix}{number}")
    return st.dictionaries(items, st.sampled_from([None, 0, 1, 2.5, 5]), max_size=8)


def test_it_finds_the_planted_taste(model):
    top = model.recommend(FAN, k=8)
    assert list(top.columns) == ["item", "score", "rating"]
    assert [int(item[1:]) % 3 for item in top.item] == [0] * 8
    assert model.report_["pairs"]["source"]["verdict"] == "helps"


def test_the_same_ratings_score_as_they_do_through_the_store(embedded, tmp_path):
    repeats = BOOKS[:40].assign(rating=[2.0, None] * 20)
    frames = {"film": named(numbered(3), "f")[70:], "book": pd.concat([BOOKS, repeats]), "music": MUSIC[:-70]}
    for name, frame in frames.items():
        frame.to_csv(path := tmp_path / f"{name}.csv", index=False)
        import_ratings(embedded, name, [path])
    train(embedded, TrainingRequest(targets=("music",)))
    assigner = Assigner(SnapshotReader(embedded).snapshot, ["music"])
    (batch,) = BatchRecommender(embedded, assigner, Options(k=5)).for_everyone()
    expected = batch.to_pandas().astype({"user": str, "item": str})

    sources = {name: frames[name] for name in ("film", "book")}
    found = CDLCCA().fit(sources, {"music": frames["music"]}).recommend_many(sources, 5, own=frames["music"])
    assert len(found) == 5 * USERS
    assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)


def test_a_dated_log_scores_as_it_does_through_the_store(embedded, tmp_path):
    people, weights, frames = Population(400), {"view": 1, "buy": 4, "hate": -4}, {}
    for name in ("book", "music"):
        sample = people.rate(name, 80, 8000).dated()
        events = np.select([sample.ratings > 4, sample.ratings < 2], ["buy", "hate"], "view")
        rows = {"user": sample.users, "item": sample.items, "event": events, "timestamp": sample.times}
        frames[name] = pd.DataFrame(rows).astype({"user": str, "item": str})
        frames[name] = pd.concat([frames[name], frames[name][::5].assign(event="view")])
        frames[name].to_csv(path := tmp_path / f"{name}.csv", index=False)
        import_events(embedded, [path], weights, name)
    train(embedded, TrainingRequest(targets=("music",)))
    assigner = Assigner(SnapshotReader(embedded).snapshot, ["music"])
    (batch,) = BatchRecommender(embedded, assigner, Options(k=5, include_seen=True)).for_everyone()

    model = CDLCCA().fit({"book": frames["book"]}, {"music": frames["music"]}, events=weights)
    assert model.report_["split"] == "time"
    found = model.recommend_many(frames["book"], 5, own=frames["music"], include_seen=True)
    expected = batch.to_pandas().astype({"user": str, "item": str})
    assert_frame_equal(found, expected, check_dtype=False, atol=1e-5)
    listed = set(model.recommend({}, 100, own={"1": "view", "2": "buy", "3": "hate"}).item)
    assert listed & {"1", "2", "3"} == {"1"}


def test_estimators_of_several_targets_give_one_list():
    frames = {"book": BOOKS, "music": MUSIC}
    models = [CDLCCA(**SMALL).fit({a: frames[a]}, {b: frames[b]}) for a, b in permutations(frames)]
    found = recommend_mixed(models, {"book": FAN}, 12, exclude={"music": ["m0", "m3"]})
    assert {
        (domain, item[0], int(item[1:]) % 3) for domain, item in zip(found.domain, found.item, strict=True)
    } == {
        ("book", "b", 0),
        ("music", "m", 0),
    }
    assert not set(found.item) & {"m0", "m3", *FAN}


@settings(max_examples=15)
@pytest.mark.filterwarnings("ignore:.*The frame has no rows")
@given(profiles("b"), profiles("m"), st.integers(1, 60))
def test_a_list_is_the_best_unseen_predictions_whatever_form_the_ratings_take(model, books, own, k):
    top = model.recommend(books, k, own=own)
    unseen = model.predict(books, model.decoder_.index.difference(list(own)), own=own)
    np.testing.assert_allclose(top.score, unseen.score.nlargest(k), atol=1e-6)
    assert not set(top.item) & set(own)

    rows = pd.DataFrame({"item": list(books), "rating": list(books.values())})
    assert_frame_equal(model.recommend({"source": rows, "target": own}, k), top)


def test_a_score_can_be_rebuilt_from_the_factors(model):
    x, weight = model.weigh(FAN)
    vector = x @ model.encoder_.loc[x.index] - model.composite().centre
    scores = model.prior_ + weight * model.decoder_ @ vector
    np.testing.assert_allclose(scores, model.predict(FAN, scores.index).score, atol=1e-6)
    np.testing.assert_allclose(model.transform(FAN).iloc[0], vector, atol=1e-5)
    assert model.encoder_.shape == model.decoder_.shape == (ITEMS, len(model.correlations_))


def test_many_users_get_what_each_would_alone(model):
    everyone = model.recommend_many(BOOKS[7:], 3, own=MUSIC[:14])
    for user in ("u0", "u1", "u100"):
        alone = model.recommend(profile(BOOKS[7:], user), 3, own=profile(MUSIC[:14], user))
        found = everyone[everyone.user == user].reset_index()[alone.columns]
        assert_frame_equal(found, alone, atol=1e-6)
    alone = model.transform(profile(BOOKS, "u100")).iloc[0]
    np.testing.assert_allclose(model.transform(BOOKS).loc["u100"], alone, atol=1e-6)
    assert model.recommend_many(BOOKS[:0]).empty


def test_filters_take_one_id_or_many(model):
    first, second, third = model.recommend(FAN, 3).item
    assert list(model.recommend(FAN, 2, exclude=first).item) == [second, third]
    assert list(model.recommend(FAN, candidates={third, first, "nothing"}).item) == [first, third]
    assert model.recommend(FAN, candidates=[]).empty


def test_pages_are_cuts_of_one_list(model):
    assert list(model.recommend(FAN, 3, offset=2).item) == list(model.recommend(FAN, 5).item[2:])
    assert list(model.recommend_many(BOOKS[:7], 2, offset=4)["rank"]) == [5, 6]
    assert model.recommend(FAN, 10**12, offset=10**12).empty


def test_only_the_chosen_domains_count(model):
    alone = model.recommend(FAN, exclude="m1")
    assert_frame_equal(model.recommend(FAN, own={"m1": 5}, source="source"), alone)
    assert_frame_equal(model.recommend(FAN, personal=False), model.recommend({}))


def test_similar_items_share_a_taste(model):
    within, across = model.similar("m3", 100), model.similar("b4", 5, domain="source", exclude="m1")
    assert {int(item[1:]) % 3 for item in within.item[:5]} == {0}
    assert {int(item[1:]) % 3 for item in across.item} == {1}
    assert (len(within), "m3" in set(within.item), "m1" in set(across.item)) == (ITEMS - 1, False, False)


def test_a_basket_may_span_domains(model):
    found = model.similar({"source": ["b4", "new"], "target": "m1"}, 5, own=["m7"])
    assert {int(item[1:]) % 3 for item in found.item} == {1}
    assert not {"m1", "m7"} & set(found.item)


def test_an_audience_is_the_best_predictions_of_those_who_lack_the_item(model):
    found = model.audience(BOOKS, ["m4", "m0"], 5, own=MUSIC)
    for item, rows in found.groupby("item"):
        lacking = pd.DataFrame({"user": sorted(set(BOOKS.user) - set(MUSIC.user[MUSIC.item == item]))})
        best = model.predict_many(BOOKS, lacking.assign(item=item), own=MUSIC).nlargest(5, "score")
        assert (list(rows.user), list(rows["rank"])) == (list(best.user), [1, 2, 3, 4, 5])


def test_described_items_obey_rules_and_are_saved(model, tmp_path):
    feed = pd.DataFrame({"sku": [f"m{number}" for number in range(ITEMS + 1)]})
    feed = feed.assign(
        stock=feed.index % 2, genre=[f"G{number % 3}" for number in feed.index], size=[8, "XL"] * 23
    )
    shop = copy.copy(model).update_items(feed).update_items(pd.DataFrame({"item": ["m3"], "Stock": [0]}))
    ranked = feed.set_index("sku").drop("m3").reindex(shop.recommend(FAN, 100).item)
    expected = list(ranked[ranked.stock > 0].groupby("genre").head(2).index)
    assert f"m{ITEMS}" in ranked.index
    shop.save(tmp_path)
    for each in (shop, CDLCCA.load(tmp_path), pickle.loads(pickle.dumps(shop))):
        assert list(each.recommend(FAN, where=["stock>0", "size=xl"], max_per="category:2").item) == expected
    with pytest.raises(ValueError, match="no attributes yet"):
        model.recommend(FAN, where="stock>0")


def test_an_explanation_adds_up_to_the_score(model):
    score, baseline, because = model.explain(FAN, "m3", own={"m0": 4})
    predicted = model.predict(FAN, "m3", own={"m0": 4}).score[0]
    assert [score, baseline + because.contribution.sum()] == pytest.approx([predicted] * 2, abs=1e-5)
    assert because.set_index("item").rating.to_dict() == FAN | {"m0": 4}


def test_pairs_get_what_each_user_would_alone(model):
    items = [f"m{number % (ITEMS + 1)}" for number in range(150)]  # one unknown, and more than a row holds
    pairs = pd.DataFrame([(user, item) for user in ("u1", "new", "u100") for item in items])
    pairs = pairs.set_axis(["CustomerID", "SKU"], axis=1).sample(frac=1, random_state=0)
    found = model.predict_many(BOOKS, pairs, own=MUSIC)
    assert found.index.equals(pairs.index)
    for user, rows in found.groupby("user"):
        alone = model.predict(profile(BOOKS, user), rows.item, own=profile(MUSIC, user))
        assert_frame_equal(rows.drop(columns="user").reset_index(drop=True), alone, atol=1e-5)
    assert model.predict_many(BOOKS, pairs[:0]).empty


def test_every_interface_takes_every_option_of_a_list():
    flags = inspect.signature(recommend).parameters.keys()
    assert Options.model_fields.keys() == {"k", *ListArguments.__annotations__} <= flags


def test_unknown_items_change_nothing(model):
    assert_frame_equal(model.recommend(FAN | {"new": 1}), model.recommend(FAN))
    with pytest.warns(UserWarning, match="none of these items") as warned:
        assert_frame_equal(model.recommend({"m1": 5}), model.recommend({}))
    assert warned[0].filename == __file__
    with pytest.warns(UserWarning, match="none of the candidates"):
        assert model.recommend(FAN, candidates=["new"]).empty
    with pytest.warns(UserWarning, match="has no rows"):
        model.recommend(pd.DataFrame({"user": ["x"], "item": ["b0"], "rating": [5]})[:0])
    assert list(model.recommend({}, 3).item) == list(model.prior_.nlargest(3).index)
    found = model.predict(FAN, ["new", "m3"], own={"m0": 4, "m1": 1})
    assert (list(found.known), found.rating[0]) == ([False, True], 2.5)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.recommend({"b0": 9}), "9 is off the scale 1:5. Its item is 'b0'"),
        (lambda model: model.recommend({"b0": "good"}), "not a number"),
        (lambda model: model.recommend("u1"), "holds no users"),
        (lambda model: model.recommend(BOOKS), "150 users"),
        (lambda model: model.recommend(BOOKS.item), "ratings or items"),
        (lambda model: model.recommend(np.ones(ITEMS)), "ratings or items"),
        (lambda model: model.recommend({"book": FAN}), "The domains are source, target"),
        (lambda model: model.recommend({"target": ["m0"]}, own=["m1"]), "twice"),
        (lambda model: model.recommend(FAN, k=0), "at least 1"),
        (lambda model: model.recommend(FAN, k=True), "must be a number"),
        (lambda model: model.similar("b0"), "no item 'b0' in target"),
        (lambda model: model.explain(FAN, "new"), "no item 'new'"),
    ],
)
def test_a_doubtful_question_is_refused(model, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(model)


def test_a_source_with_no_signal_is_left_out_with_a_warning():
    books, music = (
        pd.concat(each.assign(user=each.user + copy) for copy in "abcd") for each in (BOOKS, MUSIC)
    )
    noise = books.assign(item=np.random.default_rng(0).permutation(books.item), rating=3)
    with pytest.warns(UserWarning, match="noise showed no signal"):
        model = CDLCCA(**SMALL).fit({"noise": noise, "book": books}, music)
    assert_frame_equal(model.recommend({"noise": FAN}), model.recommend({}))
    assert model.composite("noise").encoder.shape == (ITEMS, 0)
    assert model.transform(noise, "noise").shape == (4 * USERS, 0)
    with pytest.raises(ValueError, match="The sources are book, noise"):
        model.recommend(FAN)


def test_it_keeps_scikit_learns_conventions(model):
    twin = clone(model)
    assert twin.get_params() == vars(FitSettings(**SMALL))
    assert repr(twin.set_params(sweeps=3)) == "CDLCCA(components=6, own_components=6)"
    assert not hasattr(twin, "encoder_")
    defaults = {name: each.default for name, each in inspect.signature(CDLCCA).parameters.items()}
    assert defaults == vars(FitSettings())
    check_is_fitted(model)
    with pytest.raises(exceptions.NotFittedError):
        check_is_fitted(twin)
    with pytest.raises(NotFittedError):
        twin.recommend(FAN)
    with pytest.raises(ValueError, match="no setting 'n_components'"):
        CDLCCA(n_components=3)


def test_a_saved_model_answers_alike_and_holds_no_users(model, tmp_path):
    model.save(folder := tmp_path / "deep" / "model")
    CDLCCA.load(folder).save(folder)
    loaded = CDLCCA.load(str(folder))
    assert_frame_equal(loaded.recommend_many(BOOKS, own=MUSIC), model.recommend_many(BOOKS, own=MUSIC))
    assert (loaded.get_params(), loaded.report_) == (model.get_params(), model.report_)
    np.testing.assert_array_equal(loaded.correlations_, model.correlations_)
    assert not any(b"u149" in path.read_bytes() for path in folder.iterdir())
    assert list(folder.parent.iterdir()) == [folder]

    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"m7"', '"m77"'))
    with pytest.raises(DamagedModelError):
        CDLCCA.load(folder)


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_saving_destroys_nothing_else(model, tmp_path, name):
    model.save(tmp_path)
    (tmp_path / name).write_text(json.dumps({"mine": 1}))
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(FileExistsError):
            model.save(path)
    assert json.loads((tmp_path / name).read_text()) == {"mine": 1}
