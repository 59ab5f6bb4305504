from collections import Counter

import numpy as np
import pytest

from cdlcca_store import InvalidError, Rating, Scale, Settings, Store
from cdlcca_store.backup import back_up, restore
from tests.support.ratings import load

DAY = 86_400
WEIGHTS = {"view": 1, "purchase": 5, "dislike": -5, "scroll": 0}


def shop_of(store):
    store.domains.change("shop", scale=Scale(1, 5), events=WEIGHTS)
    return store


def post(store, *rows, user="ann"):
    """Each row is an item, an event, a time and perhaps a rating."""
    return store.ratings.write(
        Rating(user, "shop", item, next(iter(value), None), when, event) for item, event, when, *value in rows
    )


def history(store, user="ann"):
    return [(each.item, each.event or each.rating) for each in store.ratings.of_user(user, "shop")]


def test_every_event_is_kept_in_order_and_a_resent_one_adds_nothing(store, clock):
    shop, (first, second, third) = shop_of(store), map(clock.moment, (-3, -2, -1))
    rows = [
        ("b", "view", third),
        ("b", "purchase", second, 4),
        *[("b", "view", first)] * 2,
        ("a", None, first),
    ]
    assert post(shop, *rows).stored == 6
    assert post(shop, *rows).ignored == {"duplicate": 6}
    assert post(shop, *[("b", "view", first)] * 3, ("b", "scroll", first)).ignored == {
        "duplicate": 2,
        "zero_weight": 1,
    }
    assert history(shop) == [("a", None), *[("b", "view")] * 3, ("b", 4), ("b", "purchase"), ("b", "view")]
    post(shop, ("a", None, None), user="bob")
    (profile,) = shop.ratings.profiles("ann").values()
    assert profile.events.tolist() == [0, 1, 1, 1, 0, 2, 1]
    assert shop.ratings.snapshot().domains["shop"].events.tolist() == [*profile.events, 0]


def test_a_refund_removes_only_the_purchases_for_good(embedded, clock):
    shop, rows = (
        shop_of(embedded),
        [("a", event, clock.moment(-5)) for event in ("view", "purchase", "purchase")],
    )
    post(shop, *rows)
    shop.ratings.delete("ann", "shop", "a", "purchase")
    assert post(shop, *rows, ("a", "dislike", clock.moment(-9))).ignored == {"deleted": 2, "duplicate": 1}
    post(shop, ("a", "purchase", None))
    assert history(shop) == [("a", "dislike"), ("a", "view"), ("a", "purchase")]
    shop.ratings.delete("ann", "shop", "a")
    assert post(shop, *rows).stored == len(history(shop)) == 0


def test_an_event_keeps_its_code_and_its_rows_through_changes_of_weight(store):
    post(shop_of(store), ("a", "view", None))
    shop = store.domains.change("shop", events={"cart": 3, "purchase": 9})
    np.testing.assert_array_equal(shop.event_weights, [np.nan, 0, 9, 0, 0, 3])
    with pytest.raises(InvalidError, match="Its events are purchase, cart"):
        post(store, ("a", "view", None))
    assert history(store) == [("a", "view")]
    assert store.domains.change("shop", events={"view": 2}).event_weights[1] == 2
    assert store.domains.put("shop", Scale(0, 5)).events == {"view": 2}


@pytest.mark.parametrize(
    "bad",
    [
        {"events": {"view": float("nan")}},
        {"events": {"": 1}},
        {"events": {"a": 1, " a": 2}},
        {"events": {f"e{n}": 1 for n in range(256)}},
        {"keep_days": 0},
    ],
)
def test_bad_settings_make_no_domain(embedded, bad):
    with pytest.raises(InvalidError):
        embedded.domains.change("shop", **bad)
    assert embedded.domains.all() == {}


def test_old_events_age_out_and_ratings_do_not(store, clock):
    shop, old = shop_of(store), clock.moment(-20 * DAY)
    post(shop, ("a", "view", old), ("b", "view", None), ("c", None, old, 5))
    shop.domains.change("shop", keep_days=30)
    shop.upkeep.run_if_due()
    assert len(history(shop)) == 3
    clock.wait(11 * DAY)
    assert history(shop) == [("b", "view"), ("c", 5)]
    shop.upkeep.run_if_due()
    assert shop.domains.sizes()[0].ratings == 2
    assert post(shop, ("a", "view", old)).ignored == {"expired": 1}


def test_a_visitors_history_moves_to_their_account_once(store, clock):
    shop, then = shop_of(store), clock.moment(-9)
    visits = [("a", "view", then), ("b", None, clock.moment(-1), 2), ("c", None, then, 2)]
    post(shop, *visits, user="a-visitor")
    load(shop, [("a-visitor", "x")])
    post(shop, ("a", "view", then), ("b", None, then, 5), ("c", None, None, 5))
    assert shop.ratings.merge_users("a-visitor", "ann") == 4
    assert shop.ratings.merge_users("a-visitor", "ann") == 0
    assert post(shop, *visits, user="a-visitor").ignored == {"duplicate": 2, "superseded": 1}
    shop.upkeep.run()
    assert history(shop) == [("a", "view"), ("a", "view"), ("b", 2), ("c", 5)]
    assert [each.item for each in shop.ratings.of_user("ann", "book")] == ["x"]
    assert shop.ratings.users_starting("", 9) == ["ann"]


def test_a_visitors_late_rows_follow_them_until_the_account_is_deleted(store, clock):
    shop, then = shop_of(store), clock.moment(-9)
    shop.ratings.delete("visitor", "shop", "refunded")
    shop.ratings.merge_users("visitor", "guest")
    shop.ratings.merge_users("guest", "a-private-account")
    written = post(
        shop, ("a", "view", then), ("refunded", "view", then), ("next", "view", None), user="visitor"
    )
    assert (written.stored, written.ignored) == (2, {"deleted": 1})
    assert (history(shop, "a-private-account"), history(shop, "visitor")) == (
        [("a", "view")],
        [("next", "view")],
    )
    shop.ratings.delete_user("a-private-account")
    assert post(shop, ("a", "view", then), user="visitor").ignored == {"deleted": 1}
    assert shop.database.fetch("SELECT 1 FROM deleted_users WHERE merged_into IS NOT NULL") == []


def test_a_merge_brings_back_nothing_that_was_deleted(embedded, clock):
    shop, rows = shop_of(embedded), [("a", "view", clock.moment(-9))]
    post(shop, *rows, user="visitor")
    shop.ratings.delete_user("visitor")
    shop.ratings.merge_users("visitor", "ann")
    assert post(shop, *rows, user="visitor").ignored == {"deleted": 1}


def test_a_backup_holds_events_their_settings_and_their_deletions(embedded, postgres, tmp_path, clock):
    shop, rows = shop_of(embedded), [("a", event, clock.moment(-5)) for event in ("view", "view", "purchase")]
    shop.domains.change("shop", keep_days=7.5, counts=True)
    post(shop, *rows)
    shop.ratings.delete("ann", "shop", "a", "purchase")
    back_up(shop, tmp_path / "backup", lambda *_: None)
    with postgres.empty_database() as url, Store(Settings(home=tmp_path, database_url=url)) as copy:
        restore(copy, tmp_path / "backup", lambda *_: None)
        assert Counter(post(copy, *rows).ignored) == {"duplicate": 2, "deleted": 1}
        assert (copy.domains.all(), copy.ratings.of_user("ann")) == (
            shop.domains.all(),
            shop.ratings.of_user("ann"),
        )


@pytest.mark.parametrize(
    ("values", "scale", "counts"),
    [
        ([1, 1, 2, 3, 900], Scale(1, 900), True),
        ([10, 60, 70, 80, 95], Scale(0, 100), False),
        ([1, 1, 1, 1, 10], Scale(1, 10), False),
        ([-50, -50, -45, 0, 50], Scale(-50, 50), False),
    ],
)
def test_counts_are_detected_until_someone_says(embedded, values, scale, counts):
    rows = [("ann", f"i{n}", value) for n, value in enumerate(values)]
    load(embedded, rows, scale)
    assert embedded.domains.get("book").counts is counts
    load(embedded, rows, counts=not counts)
    load(embedded, rows)
    embedded.upkeep.run()
    assert embedded.domains.get("book").counts is not counts
    embedded.domains.change("book", counts=None)
    embedded.upkeep.run()
    assert embedded.domains.get("book").counts is counts
