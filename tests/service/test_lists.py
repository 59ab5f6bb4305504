"""Rules, baskets, audiences and kept models, from the store to HTTP and the command."""

import csv
import io

import pandas as pd
import pytest
from typer.testing import CliRunner

from cdlcca.main import app
from cdlcca_store import InvalidError, NotFoundError, Settings, Store
from cdlcca_store.backup import restore
from cdlcca_trainer.request import Request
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


def test_a_kept_model_answers_when_it_is_named_until_it_is_pruned(shop):
    first, asked = shop.model(), {"user": "user1", "target": "music"}
    before = shop("GET /recommend", **asked)
    for _ in range(2):
        train(shop.store, Request(targets=("music",), sources=("click",)))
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
