"""Bringing the estimator up to date."""

import copy

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from cdlcca import CDLCCA
from cdlcca_models import DamagedModelError
from cdlcca_models.recommending import Options
from cdlcca_store.importing import import_ratings
from cdlcca_trainer.demo.synthetic import Population
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.python.frames import BOOKS, MUSIC, SMALL
from tests.support.dated import Shop


def dated_frame(domain, seed):
    sample = Population(600).rate(domain, 200, 12_000).dated(seed)
    users, items = (pd.Series(each).astype(str) for each in (sample.users, sample.items))
    columns = {"user": "person-" + users, "item": domain + items, "rating": sample.ratings}
    return pd.DataFrame(columns | {"timestamp": sample.times})


READ, HEARD = dated_frame("book", 0), dated_frame("music", 1)
NEW = pd.DataFrame({"user": [f"person-{n}" for n in range(550, 650)], "item": "hit", "rating": 5})
NEW["timestamp"] = HEARD.timestamp.max() + 60 * np.arange(1, 101)


@pytest.fixture(scope="module")
def fitted():
    return CDLCCA().fit({"book": READ}, {"music": HEARD})


@pytest.fixture
def dated(fitted):
    return copy.copy(fitted)


def lists(estimator):
    return estimator.recommend_many(READ[READ.user < "person-11"], k=5)


def test_new_ratings_count_as_they_do_in_the_store(dated, embedded):
    for name, frame in {"book": READ, "music": HEARD}.items():
        import_ratings(embedded, name, [pa.table(frame)])
    train(embedded, TrainingRequest(("music",)))
    import_ratings(embedded, "music", [pa.table(NEW)])
    shop = Shop(embedded)
    shop.refresh()
    before = dated.as_of_
    dated.refresh(target=NEW)
    assert before < dated.as_of_ == shop.served().as_of
    assert dated.recommend({}).item[0] == "hit"
    for user in ("person-1", "person-560"):
        served = shop.served()
        wanted = served.recommend(shop.vectors(served, [user]), Options(k=10))
        found = dated.recommend(READ[READ.user == user], own=pd.concat([HEARD, NEW]).query("user == @user"))
        assert found.item.tolist() == served.catalogue.names.take(wanted.items[0].tolist())
        np.testing.assert_allclose(found.score, wanted.scores[0], rtol=1e-3)


def test_parts_repeats_and_whole_histories_come_to_the_same(dated, fitted):
    wanted = lists(dated.refresh(target=NEW))
    everything = pd.concat([HEARD, NEW])
    for other in (
        copy.copy(fitted).refresh(target=NEW[:60]).refresh({"music": NEW[40:]}),
        copy.copy(fitted).refresh(READ, everything),
        copy.copy(fitted).refresh(READ, {"music": everything}, replace=True),
    ):
        assert_frame_equal(lists(other), wanted, rtol=1e-3)
    assert "hit" not in dated.refresh(READ, HEARD, replace=True).recommend({}).item.tolist()


def test_a_saved_estimator_goes_on_and_holds_no_ids_of_users(dated, tmp_path):
    dated.refresh(target=NEW[:50]).save(tmp_path / "saved")
    loaded = CDLCCA.load(tmp_path / "saved").refresh(target=NEW[30:])
    assert_frame_equal(lists(loaded), lists(dated.refresh(target=NEW[50:])))
    loaded.save(tmp_path / "saved")
    for path in (tmp_path / "saved").iterdir():
        assert not any("person-".encode(code) in path.read_bytes() for code in ("utf-8", "utf-32-le"))
    (tmp_path / "saved/window.npz").write_bytes(b"cut short")
    with pytest.raises(DamagedModelError, match="window"):
        CDLCCA.load(tmp_path / "saved")


def test_an_undated_estimator_scores_a_new_item_for_its_people(model):
    fans = [f"u{number}" for number in range(3, 150, 3)]
    music = pd.concat([MUSIC, pd.DataFrame({"user": fans, "item": "hit", "rating": 5})])
    later = copy.copy(model).refresh(BOOKS, music)
    fan, other = (later.recommend(BOOKS[BOOKS.user == user], k=5).item.tolist() for user in ("u0", "u1"))
    assert ("hit" in fan, "hit" in other, later.as_of_) == (True, False, None)


def test_a_view_that_follows_a_purchase_does_not_undo_it():
    events = {"view": 1, "purchase": 5}
    log = MUSIC[["user", "item"]].assign(event="purchase", timestamp=1_600_000_000)
    fitted = CDLCCA(**SMALL).fit(BOOKS, log, events={"target": events})
    bought = pd.DataFrame({"user": [f"u{n}" for n in range(0, 150, 3)], "item": "hit", "event": "purchase"})
    fitted.refresh(BOOKS, pd.concat([log, bought.assign(timestamp=1_600_000_100)]))
    before = fitted.predict(BOOKS[BOOKS.user == "u0"], ["hit"]).score[0]
    fitted.refresh(target=bought.assign(event="view", timestamp=1_600_000_200))
    assert fitted.predict(BOOKS[BOOKS.user == "u0"], ["hit"]).score[0] == pytest.approx(before, rel=1e-4)


def test_mistakes_are_named_and_change_nothing(dated):
    before = lists(dated)
    for cause, arguments in {
        "at least one domain": {},
        "all items of music": {"sources": HEARD[:50]},
        "book is missing": {"target": NEW, "replace": True},
        "film": {"sources": {"film": NEW}},
        "scale": {"target": NEW.assign(rating=11)},
    }.items():
        with pytest.raises(ValueError, match=cause):
            dated.refresh(**arguments)
    assert_frame_equal(lists(dated), before)
    with pytest.warns(UserWarning, match="no timestamps"):
        dated.refresh(target=NEW.drop(columns="timestamp"))
