"""From a catalogue in the store to answers, through a training or a refresh."""

from unittest.mock import Mock

import pytest

from cdlcca_store import Settings, Store
from cdlcca_trainer.refreshing.refresher import Refresher
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.texts import StoredTexts
from cdlcca_trainer.training import train
from tests.support import tastes
from tests.support.service import ADMIN_KEY
from tests.support.threaded import serving_here
from tests.text.shop import WORDS

NEW = ["new0", "new1", "new2"]


@pytest.fixture
def shop(tmp_path):
    with Store(Settings(home=tmp_path / "home", admin_key=ADMIN_KEY)) as store:
        tastes.plant(store)
        yield store


def describe(store, turn=0):
    """The rated items have their words in the title, and each new item has them in another field."""
    rated = [
        {"item": item, "title": WORDS[taste]} for taste in range(3) for item in tastes.items("music", taste)
    ]
    first, second, third = (WORDS[(taste + turn) % 3] for taste in range(3))
    new = [{"description": first}, {"categories": [second]}, {"attributes": {"style": third, "stock": 1}}]
    named = [each | {"item": item} for item, each in zip(NEW, new, strict=True)]
    store.items.update(each | {"domain": "music"} for each in rated + named)


def train_music(store, **settings):
    train(store, TrainingRequest(targets=("music",), settings=settings))


def refresh(store):
    (outcome,) = Refresher(store).run()
    assert not outcome.failure
    return outcome.record.state


def favourites(store):
    with serving_here(store.settings) as api:
        return [api.top(f"user{taste}", candidates=NEW)[0] for taste in range(3)]


def test_a_trained_new_item_is_marked_explained_and_has_similar_items(shop):
    describe(shop)
    train_music(shop)
    assert not refresh(shop).parts
    with serving_here(shop.settings) as api:
        listed = api("GET /recommend", user="user1", target="music", k=20)["items"]
        new = next(each for each in listed if each["new"])
        assert new["item"] == "new1"
        why = api("GET /explain", user="user1", target="music", item="new1")
        assert why["score"] == pytest.approx(new["score"])
        assert why["because"][0]["item"].split(".")[0].endswith("1")
        similar = api("GET /similar", domain="music", item="new1")
        assert similar["basis"] == "similar"
        assert {each["item"] for each in similar["items"]} <= set(tastes.items("music", 1))


def test_a_refresh_follows_text_and_writes_it_only_when_it_changes(shop):
    train_music(shop)
    describe(shop)
    first = refresh(shop)
    assert favourites(shop) == NEW

    shop.items.update([{"domain": "music", "item": "new2", "attributes": {"stock": 0}}])
    assert refresh(shop).parts == first.parts

    describe(shop, turn=1)
    second = refresh(shop)
    assert second.revision > first.revision
    assert favourites(shop) == ["new2", "new0", "new1"]

    next((shop.registry.files.root / second.parts["text"]).glob("*.npy")).write_bytes(b"damaged")
    favourites(shop)
    assert refresh(shop).parts["text"] != second.parts["text"]
    assert favourites(shop) == ["new2", "new0", "new1"]


def test_text_can_be_switched_off(shop):
    describe(shop)
    train_music(shop, text=0)
    describe(shop, turn=1)
    assert "text" not in refresh(shop).parts
    with serving_here(shop.settings) as api:
        assert (
            api("POST /predict", {"user": "user1", "target": "music", "items": NEW})["items"][0]["score"]
            is None
        )


@pytest.mark.parametrize(("room", "reads"), [(10**6, 1), (10, 3)])
def test_only_a_small_catalogues_text_is_kept_between_readings(shop, monkeypatch, room, reads):
    describe(shop)
    monkeypatch.setattr("cdlcca_trainer.texts._MOST_KEPT", room)
    monkeypatch.setattr(shop.items, "texts", Mock(wraps=shop.items.texts))
    texts = StoredTexts(shop, shop.domains.all().values())
    first, again = ([title for batch in texts.read("music") for title in batch.titles] for _ in range(2))
    assert WORDS[0] in first
    assert (again, shop.items.texts.call_count) == (first, reads)
