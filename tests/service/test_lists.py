"""Rules, baskets, audiences and kept models, from the store to HTTP and the command."""

import csv
import io
from collections import Counter

import pandas as pd
import pytest
from typer.testing import CliRunner

from cdlcca.main import app
from cdlcca_store import InvalidError, NotFoundError, Settings, Store
from cdlcca_store.backup import restore
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support.service import ADMIN_KEY
from tests.support.tastes import items
from tests.support.threaded import serving_here

FEED = {
    item: {"brand": "abcd"[number % 4], "stock": number % 3} for number, item in enumerate(items("music"))
}
RULES = {"where": ["Stock>0", "brand!=D"], "max_per": "brand:2"}


@pytest.fixture
def shop(trained_backup, tmp_path, monkeypatch):
    settings = Settings(home=tmp_path / "home", admin_key=ADMIN_KEY)
    monkeypatch.setenv("CDLCCA_HOME", str(settings.home))
    with Store(settings) as store:
        restore(store, trained_backup, lambda *_: None)
        store.items.update({"domain": "music", "item": item, "attributes": has} for item, has in FEED.items())
        with serving_here(settings) as api:
            api.store = store
            yield api


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return list(csv.DictReader(io.StringIO(done.stdout)))


def listed(answer):
    return [entry["item"] for entry in answer["items"]]


def by_the_rules(ranked):
    passing = [item for item in ranked if FEED[item]["stock"] and FEED[item]["brand"] != "d"]
    brands = [FEED[item]["brand"] for item in passing]
    return [item for place, item in enumerate(passing) if brands[:place].count(brands[place]) < 2]


def test_rules_hold_on_every_route_that_lists_items(shop):
    routes = [
        ("GET /recommend", {"user": "user1", "target": "music"}),
        ("GET /recommend", {"user": "stranger", "target": "music"}),
        ("GET /similar", {"domain": "music", "item": "music1.02"}),
        ("GET /items", {"domain": "music", "search": "music"}),
    ]
    for route, query in routes:
        expected = by_the_rules(listed(shop(route, k=100, **query)))
        assert (len(expected), listed(shop(route, **query, **RULES))) == (6, expected)
        assert "'stok'" in shop.refusal(422, route, **query, where="stok>0")
        assert "as in stock>0" in shop.refusal(422, route, **query, where="stock")
    assert "none in click" in shop.refusal(422, "GET /recommend", user="user1", target="click", min_rating=3)

    best = shop.top("user1", **RULES)[0]
    shop("POST /admin/items", {"items": [{"domain": "music", "item": best, "attributes": {"stock": 0}}]})
    assert best not in shop.top("user1", **RULES)


def test_the_command_takes_the_rules_and_leaves_out_what_it_sent(shop, tmp_path):
    asked = ["recommend", "--target", "music", "--user", "user1", "--user", "user2"]
    flags = ["--where", "Stock>0", "--where", "brand!=D", "--max-per", "brand:2", "--min-rating", 4]
    run(*asked, *flags, "--out", sent := tmp_path / "sent.parquet")
    again = run(*asked, "--exclude-file", sent, "--novelty", 0.5, "--offset", 2)
    assert again[0]["rank"] == "3"
    for user in ("user1", "user2"):
        first = shop.top(user, min_rating=4, **RULES)
        assert first
        expected = shop.top(user, exclude=first, novelty=0.5, offset=2)
        assert [row["item"] for row in again if row["user"] == user] == expected
    with pytest.raises(InvalidError, match="attribute 'stok'"):
        run(*asked, "--where", "stok>0")


def test_a_basket_draws_on_all_its_items_and_lists_none_of_them(shop):
    basket = [{"domain": "music", "item": "music2.00"}, {"domain": "book", "item": "book2.00"}]
    body = {"items": [*basket, {"domain": "book", "item": "unheard of"}], "target": "music", "k": 100}
    whole = listed(shop("POST /similar", body))
    assert set(whole[:10]) < set(items("music", 2))
    assert sorted([*whole, "music2.00"]) == items("music")
    alone = listed(shop("POST /similar", {"items": basket[:1], "k": 100}))
    assert whole != alone == listed(shop("GET /similar", **basket[0], k=100))

    had = {row["item"] for row in shop("GET /ratings", user="user2")["ratings"]}
    found = shop("POST /similar", body | {"user": "user2", "where": RULES["where"], "max_per": ["brand:2"]})
    assert listed(found) == by_the_rules(item for item in whole if item not in had)
    assert shop("POST /similar", {"items": [], "target": "music"})["basis"] == "popular"
    assert "needs a target" in shop.refusal(422, "POST /similar", {"items": basket})


def test_an_audience_is_those_of_the_items_taste_who_lack_it(shop):
    rows = run("audience", "music", "--item", "music2.03", "--item", "music0.01", "-k", 30)
    assert [(row["item"][5], int(row["user"][4:]) % 3) for row in rows] == [("2", 2)] * 30 + [("0", 0)] * 30
    for row in rows[::13]:
        assert row["item"] in shop.top(row["user"], k=100)
        (predicted,) = shop(
            "POST /predict", {"user": row["user"], "target": "music", "items": [row["item"]]}
        )["items"]
        assert predicted["score"] == pytest.approx(float(row["score"]), abs=1e-5)
    with pytest.raises(NotFoundError, match="no item 'nothing'"):
        run("audience", "music", "--item", "nothing")


def test_a_mixed_list_keeps_to_the_taste_in_every_domain_and_favours_the_users_own(shop):
    shop.rate("reader", "book", items("book", 1)[:8])
    asked = {"user": "reader", "target": ["book", "music", "click"]}
    answer = shop("GET /recommend", **asked, k=24)
    assert (answer["target"], answer["model"]) == (
        asked["target"],
        [shop.model(each) for each in asked["target"]],
    )
    assert all(entry["item"].startswith(f"{entry['domain']}1.") for entry in answer["items"])
    shares = Counter(entry["domain"] for entry in answer["items"])
    assert shares["book"] > max(shares["music"], shares["click"]) >= min(shares["music"], shares["click"]) > 0
    scores = [entry["score"] for entry in answer["items"]]
    assert scores == sorted(scores, reverse=True)
    for domain, count in shares.items():
        alone = shop("GET /recommend", user="reader", target=domain, k=count)["items"]
        own = [entry for entry in answer["items"] if entry["domain"] == domain]
        assert [(each["item"], each["rating"]) for each in own] == [
            (each["item"], each["rating"]) for each in alone
        ]


def test_a_mixed_list_obeys_rules_where_they_apply_and_counts_across_domains(shop, tmp_path):
    books = [{"domain": "book", "item": item, "attributes": {"brand": "A"}} for item in items("book", 1)[:10]]
    shop("POST /admin/items", {"items": books})
    asked = {"user": "user1", "target": ["book", "music"], **RULES, "max_per": ["brand:2"]}
    whole = listed(shop("GET /recommend", **asked, k=200))
    brands = {row["item"]: "a" for row in books} | {item: has["brand"] for item, has in FEED.items()}
    assert Counter(brands[item] for item in whole if item in brands) == {"a": 2, "b": 2, "c": 2}
    assert all(FEED[item]["stock"] for item in whole if item in FEED)
    assert len(whole) > 40
    for more in ({}, {"novelty": 0.3}):
        pages = (
            listed(shop("GET /recommend", **asked, **more, k=5, offset=first)) for first in range(0, 70, 5)
        )
        assert [item for page in pages for item in page] == listed(
            shop("GET /recommend", **asked, **more, k=70)
        )
    assert "'stok'" in shop.refusal(422, "GET /recommend", **asked | {"where": "stok>0"})

    book, music = (next(item for item in whole if item.startswith(domain)) for domain in asked["target"])
    named = [{"domain": "book", "item": book}, {"domain": "book", "item": music}]
    assert listed(shop("POST /recommend", asked | {"candidates": named})) == [book]
    assert listed(shop("POST /recommend", asked | {"candidates": [book, music], "exclude": named})) == [music]
    assert "musik" in shop.refusal(
        404, "POST /recommend", asked | {"exclude": [{"domain": "musik", "item": "x"}]}
    )

    words = ["recommend", "--target", "book", "--target", "music", "--all"]
    run(*words, "--out", sent := tmp_path / "sent.csv")
    again = [
        (row["domain"], row["item"]) for row in run(*words, "--exclude-file", sent) if row["user"] == "user1"
    ]
    plain = {"user": "user1", "target": asked["target"]}
    expected = shop("GET /recommend", **plain, exclude=listed(shop("GET /recommend", **plain)))["items"]
    assert again == [(entry["domain"], entry["item"]) for entry in expected]


def test_a_mixed_list_obeys_each_targets_experiment(shop):
    shop.store.experiments.start("music", "popular", 0.5)
    shop("POST /admin/items", {"items": []})
    arms = set()
    for user in (f"user{number}" for number in range(20)):
        mixed = shop("GET /recommend", user=user, target=["book", "music"], k=30)
        music = [entry["item"] for entry in mixed["items"] if entry["domain"] == "music"]
        alone = shop("GET /recommend", user=user, target="music", k=len(music))
        assert (mixed["arm"], music) == ([None, alone["arm"]], listed(alone))
        arms.add(alone["arm"])
    assert arms == {"active", "control"}


def test_include_seen_leaves_out_only_dislikes(shop):
    rated = {
        row["item"]: row["rating"] for row in shop("GET /ratings", user="user1", domain="music")["ratings"]
    }
    found = shop.top("user1", include_seen=True, k=100)
    assert sorted(found) == [item for item in items("music") if rated.get(item) != 1]
    rows = run("recommend", "--target", "music", "--user", "user1", "--include-seen", "-k", 100)
    assert [row["item"] for row in rows] == found


def test_events_in_a_request_act_as_if_they_were_stored(shop):
    shop("PUT /admin/domains/click", {"scale": None, "events": {"view": 1, "buy": 5, "hate": -5}})
    train(shop.store, TrainingRequest(targets=("click",)))
    viewed, bought, hated = items("click", 0)[:3]
    events = [(viewed, "view"), (bought, "buy"), (bought, "view"), (hated, "hate")]
    given = [{"domain": "click", "item": item, "event": event} for item, event in events]
    shop("POST /ratings", {"ratings": [{"user": "stored", **row} for row in given]})
    shop("POST /ratings", {"ratings": [{"user": "half", **row} for row in given[:2]]})
    shop("POST /admin/items", {"items": []})
    expected = shop.top("stored", "click", k=100)
    assert set(items("click")) - set(expected) == {bought, hated}
    for asked in ({"ratings": given}, {"user": "half", "ratings": given[2:]}):
        assert listed(shop("POST /recommend", {"target": "click", "k": 100, **asked})) == expected
    because = shop("POST /explain", {"target": "click", "item": expected[1], "ratings": given})["because"]
    reasons = {each["item"]: (each["event"], each["disliked"]) for each in because}
    assert reasons == {viewed: ("view", False), bought: ("buy", False), hated: ("hate", True)}
    wrong = {"target": "click", "ratings": [given[0] | {"event": "steal"}]}
    assert "no event 'steal'" in shop.refusal(422, "POST /recommend", wrong)


def test_a_kept_model_answers_when_it_is_named_until_it_is_pruned(shop):
    first, asked = shop.model(), {"user": "user1", "target": "music"}
    before = shop("GET /recommend", **asked)
    for _ in range(2):
        train(shop.store, TrainingRequest(targets=("music",), sources=("click",)))
    shop("POST /admin/items", {"items": []})  # which has the worker look at once
    assert shop.model() != first
    assert shop("GET /recommend", **asked, model=first)["items"] == before["items"]
    assert shop("GET /explain", **asked, item="music1.01", model=first)["model"] == first
    (row,) = run("recommend", "--target", "music", "--user", "user1", "-k", 1, "--model", first)
    assert float(row["score"]) == before["items"][0]["score"]
    assert "predicts music" in shop.refusal(422, "GET /recommend", user="user1", target="book", model=first)
    shop("POST /admin/models/prune", {"keep": 1})
    shop("POST /admin/items", {"items": []})
    assert first in shop.refusal(404, "GET /recommend", **asked, model=first)


def test_ratings_follow_a_replaced_scale_and_not_a_widened_one(shop, tmp_path):
    asked = {"user": "user1", "target": "music"}
    before, why = shop("GET /recommend", **asked)["items"], shop("GET /explain", **asked, item="music1.01")
    shop("PUT /admin/domains/music", {"scale": [0.5, 5]})
    assert shop("GET /recommend", **asked)["items"] == before

    def stretched(rating):
        return 1 + (rating - 1) * 9 / 4

    for domain in ("book", "music"):
        rows = shop("GET /ratings", user="user1", domain=domain)["ratings"]
        columns = {name: [row[name] for row in rows] for name in ("user", "item")}
        columns["rating"] = [stretched(row["rating"]) for row in rows]
        pd.DataFrame(columns).to_csv(tmp_path / "new.csv", index=False)
        run("import", domain, tmp_path / "new.csv", "--replace", "--scale", "1:10")
    shop("POST /admin/items", {"items": []})
    expected = [pytest.approx(entry | {"rating": stretched(entry["rating"])}, abs=1e-4) for entry in before]
    assert shop("GET /recommend", **asked)["items"] == expected
    assert shop.top("user1", min_rating=6) == shop.top("user1")
    because = shop("GET /explain", **asked, item="music1.01")["because"]
    assert [each["rating"] for each in because] == [
        each["rating"] and stretched(each["rating"]) for each in why["because"]
    ]
