"""What a refresh takes in, and what it costs."""

import numpy as np
import pyarrow as pa
import pytest
from sqlalchemy import update

from cdlcca_store import Scale, times
from cdlcca_store.database import schema
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.freshness import behind
from cdlcca_store.importing import import_columns, import_ratings
from cdlcca_trainer import training
from cdlcca_trainer.refreshing import feed
from cdlcca_trainer.refreshing.refresher import Refresher
from cdlcca_trainer.request import TrainingRequest
from tests.support.dated import USERS, Shop
from tests.support.tastes import plant


def test_a_new_hit_is_listed_by_the_same_model_at_a_new_revision(either_shop):
    shop, before = either_shop, either_shop.served()
    shop.hit()
    assert "hit" not in shop.top()
    shop.refresh()
    after = shop.served()
    assert shop.top()[0] == "hit"
    assert (after.model.name, len(shop.store.registry.all())) == (before.model.name, 1)
    assert (before.revision, after.revision) == (0, 1)
    assert before.as_of < after.as_of == times.to_datetime(shop.now)
    assert after.model.ranker.index is before.model.ranker.index
    shop.assert_fresh()


def test_a_refresh_changes_no_vector_that_a_cache_may_hold(shop):
    before, users = shop.served(), shop.hit()
    shop.rate(users, "new book", domain="book")
    shop.now += 30 * times.DAY
    shop.hit("another", first=200)
    shop.refresh()
    after, users = shop.served(), [f"user-{number}" for number in range(0, USERS, 10)]
    assert (after.encoding, after.revision) == (before.encoding, 1)
    assert shop.vectors(after, users).pack() == shop.vectors(before, users).pack()


def test_with_nothing_new_nothing_is_written(shop):
    for item in ("hit", "another"):
        record, folders = shop.record, shop.folders()
        assert not any(each.changed for each in shop.refresh())
        assert (shop.record, shop.folders(), behind(shop.store, [record])) == (record, folders, [])
        shop.hit(item)
        assert behind(shop.store, [record]) == [record]
        shop.refresh()


def test_ratings_that_move_no_score_make_no_revision(shop):
    shop.hit()
    shop.refresh()
    folders = shop.folders()
    shop.rate(["reads only"], "book-1", domain="book")
    shop.refresh()
    assert (shop.served().revision, shop.folders(), behind(shop.store, [shop.record])) == (1, folders, [])


def test_a_hundred_refreshes_give_the_trends_that_are_worked_out_afresh(shop):
    random, refresher, ratings = np.random.default_rng(0), Refresher(shop.store), shop.store.ratings
    for step in range(100):
        users = [f"user-{number}" for number in random.choice(USERS + 50, 6, replace=False)]
        shop.rate(users[:4], f"music-{190 + step // 4}", int(random.integers(1, 6)))
        shop.rate(users[3:5], f"book-{step}", domain="book")
        if theirs := ratings.of_user(users[5], "music"):
            ratings.delete(users[5], "music", theirs[0].item)
        if step % 10 == 0:
            ratings.delete_user(users[0])
            ratings.merge_users(users[1], users[2])
        refresher.run()
    assert shop.served().revision == 100
    assert len(shop.folders()) == 2
    shop.assert_fresh()


def delete_the_ratings(shop, fans):
    for fan in fans:
        shop.store.ratings.delete(fan, "music", "hit")


def delete_the_users(shop, fans):
    for fan in fans:
        shop.store.ratings.delete_user(fan)


def correct_the_ratings(shop, fans):
    shop.rate(fans, "hit", 1)


def remove_the_item(shop, fans):
    music = shop.store.domains.get("music")
    shop.store.ratings.purge_items(music, [shop.store.items.codes(music, ["hit"])["hit"]])


def replace_the_domain(shop, fans):
    kept = [
        each for number in range(200, 400) for each in shop.store.ratings.of_user(f"user-{number}", "music")
    ]
    users, _, items, values, moments, _ = map(list, zip(*kept, strict=True))
    columns = {"user": users, "item": items, "rating": [2 * each for each in values], "timestamp": moments}
    import_ratings(shop.store, "music", [pa.table(columns)], Scale(2, 10), ReadOptions(), replace=True)


@pytest.mark.parametrize(
    "undo", [delete_the_ratings, delete_the_users, correct_the_ratings, remove_the_item, replace_the_domain]
)
def test_what_is_taken_back_is_gone_by_the_next_refresh(shop, undo):
    fans = shop.hit(count=60)
    shop.refresh()
    assert "hit" in shop.top()
    undo(shop, fans)
    shop.refresh()
    assert "hit" not in shop.top()
    shop.assert_fresh()


def test_a_deleted_source_leaves_the_window(shop):
    shop.hit()
    shop.refresh()
    shop.store.domains.delete("book")
    shop.refresh()
    shop.assert_fresh()


def test_a_late_import_of_earlier_ratings_counts(shop):
    shop.hit()
    shop.refresh()
    users, earlier = (
        [f"late-{number}" for number in range(150)],
        shop.now - times.SECOND * np.arange(1, 151) * 60,
    )
    columns = {
        "user": users,
        "item": ["sleeper"] * 150,
        "rating": [5.0] * 150,
        "timestamp": earlier // times.SECOND,
    }
    import_columns(shop.store, "music", columns, Scale(1, 5))
    shop.refresh()
    assert "sleeper" in shop.top()
    shop.assert_fresh()


def test_a_window_is_built_from_the_latest_raters_in_steps(shop, monkeypatch):
    monkeypatch.setattr(feed, "_USERS_PER_STEP", 100)
    for module in (
        "cdlcca_trainer.refreshing.feed",
        "cdlcca_models.trends.window",
        "cdlcca_models.trends.clock",
    ):
        monkeypatch.setattr(f"{module}.MOST_PICKS", 200)
    shop.hit(count=20)
    shop.refresh()
    assert shop.record.state.users < USERS
    shop.assert_fresh()


def test_ratings_that_arrive_during_a_training_count_after_it_and_only_their_raters_are_read(
    shop, monkeypatch
):
    def fit_while_people_rate(*arguments, fit=training.fit):
        shop.hit(count=60)
        shop.refresh()
        assert "hit" in shop.top()
        return fit(*arguments)

    monkeypatch.setattr(training, "fit", fit_while_people_rate)
    (outcome,) = training.train(shop.store, TrainingRequest(("music",)))
    assert (shop.served().model.name, "hit" in shop.top()) == (outcome.model, False)
    shop.refresh()
    assert "hit" in shop.top()
    assert shop.record.state.users == 60
    shop.assert_fresh()


def test_an_undated_model_gives_a_new_item_to_its_people_and_moves_nothing_else(embedded):
    plant(embedded)
    training.train(embedded, TrainingRequest(("music",)))
    shop = Shop(embedded)
    shop.now, before = times.now() - times.DAY, shop.top("user1", k=20)
    shop.rate([f"user{number}" for number in range(3, 300, 3)], "hit")
    shop.refresh()
    assert "hit" in shop.top("user0", k=3)
    assert "hit" not in shop.top("user1", k=5)
    assert [item for item in shop.top("user1", k=21) if item != "hit"][:20] == before
    assert (shop.served().as_of, shop.served().revision) == (None, 1)


def test_a_model_that_records_no_training_moment_keeps_its_scores(shop):
    with shop.store.database.write() as connection:  # as the first release left it
        connection.execute(update(schema.models).values(trained=None))
    before = shop.top()
    shop.hit()
    (outcome,) = shop.refresh()
    assert (outcome.record.state, shop.top(), shop.folders()) == (None, before, set())
