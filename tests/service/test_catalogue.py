import pytest

from tests.support.service import serving
from tests.support.tastes import items


@pytest.fixture(scope="module")
def shop(deploy, tmp_path_factory):
    """One worker of its own, since these tests change what everyone is shown."""
    with serving(deploy(tmp_path_factory.mktemp("shop")), "--no-trainer") as api:
        yield api


def describe(api, domain, names, **fields):
    return api("POST /admin/items", {"items": [{"domain": domain, "item": name, **fields} for name in names]})


@pytest.mark.parametrize("user", ["user0", "stranger"])
def test_categories_narrow_a_list_that_stays_full(shop, user):
    jazz, folk = items("music", 2)[:12], items("music", 2)[8:]
    describe(shop, "music", jazz, categories=["jazz"])
    describe(shop, "music", folk, categories=["folk", "live"])
    whole = shop.top(user, k=1000)
    assert shop.top(user, category="folk") == [item for item in whole if item in folk][:10]
    assert shop.top(user, category=["jazz", "live", "polka"], k=99) == [i for i in whole if i in jazz + folk]
    assert shop.top(user, category="polka") == []
    describe(shop, "music", folk[1:], categories=["polka"])
    assert shop.top(user, category="folk") == folk[:1]


def test_a_hidden_item_is_in_no_list_and_keeps_its_title(shop):
    best = shop.top("user1", "book")[0]
    describe(shop, "book", [best], title='<i>"Quoted"</i>')
    describe(shop, "book", [best], hidden=True)
    assert best not in shop.top("user1", "book", k=1000)
    assert shop.top("user1", "book", candidates=best) == []
    similar = shop("GET /similar", domain="music", item=items("music", 1)[0], target="book", k=1000)
    assert best not in {entry["item"] for entry in similar["items"]}
    assert best not in {
        row["item"] for row in shop.cdlcca.rows("recommend", "--target", "book", "--user", "user1")
    }
    describe(shop, "book", [best], hidden=False)
    entry = shop("GET /recommend", user="user1", target="book")["items"][0]
    assert (entry["item"], entry["title"]) == (best, '<i>"Quoted"</i>')


def test_items_that_the_model_lacks_come_last_and_obey_the_same_rules(shop):
    known = shop.top("shopper", "click", k=1000)
    describe(shop, "click", ["new a", "new b", "new c", "new d"], categories=["new"])
    describe(shop, "click", ["new b"], hidden=True)
    shop.rate("shopper", "click", ["new c", "never listed"], rating=None)
    entries = shop("GET /recommend", user="shopper", target="click", k=1000)["items"]
    assert [entry["item"] for entry in entries] == [*known, "new a", "new d"]
    assert [entry["score"] is None for entry in entries[-3:]] == [False, True, True]
    assert shop.top("shopper", "click", offset=len(known) + 1) == ["new d"]
    assert shop.top("stranger", "click", category="new", exclude="new a") == ["new c", "new d"]
    rows = shop.cdlcca.rows("recommend", "--target", "click", "--all", "-k", 1000)
    last = [(row["item"], row["score"], row["rating"]) for row in rows if row["user"] == "shopper"][-2:]
    assert last == [("new a", "", ""), ("new d", "", "")]


def test_a_bad_item_stores_none_of_its_batch(shop):
    good = {"domain": "music", "item": shop.top("user2")[0], "hidden": True}
    shop.refusal(404, "POST /admin/items", {"items": [good, good | {"domain": "musik"}]})
    assert "title" in shop.refusal(422, "POST /admin/items", {"items": [good, good | {"title": "a\0b"}]})
    assert "hidden" in shop.refusal(422, "POST /admin/items", {"items": [good, good | {"hidden": None}]})
    assert shop.top("user2")[0] == good["item"]


def test_a_domain_is_made_widened_and_counted(api):
    plain = {"events": {}, "keep_days": None, "counts": False}
    assert api("PUT /admin/domains/wine", {"scale": [1, 5]}) == {"name": "wine", "scale": [1, 5], **plain}
    for _ in range(6):  # whichever worker is asked, and however soon
        assert "no model" in api.refusal(409, "GET /recommend", user="ann", target="wine")
    api.rate("taster", "wine", ["red", "white"])
    assert "widened" in api.refusal(409, "PUT /admin/domains/wine", {"scale": [1, 3]})
    api("PUT /admin/domains/wine", {"scale": [0, 10]})
    domains = {each.pop("name"): each for each in api("GET /domains")["domains"]}
    assert domains["wine"] == {"scale": [0, 10], "users": 1, "items": 2, "ratings": 2, "model": None, **plain}
    assert (domains["click"]["scale"], domains["music"]["model"]) == (None, api.model())


def test_a_domain_that_is_made_anew_is_not_taken_for_the_old_one(deploy, tmp_path):
    cdlcca = deploy(tmp_path)
    with serving(cdlcca, "--no-trainer") as api:
        cdlcca("domains", "delete", "book", "--yes")
        api("PUT /admin/domains/book", {"scale": [1, 5]})
        api.rate("reader", "book", items("book", 2))
        assert api("GET /recommend", user="reader", target="music")["basis"] == "popular"
        assert (
            api("GET /similar", domain="book", item=items("book", 2)[0], target="music")["basis"] == "popular"
        )
        api.refusal(409, "GET /recommend", user="reader", target="book")


def test_a_deleted_item_is_in_no_list_of_a_model_that_knew_it(shop):
    before = shop.top("user5", "book", k=1000)
    assert shop.delete("/admin/items", params={"domain": "book", "item": before[:2]}).status_code == 204
    assert not {*before[:2]} & {*shop.top("user5", "book", k=1000), *shop.top("stranger", "book", k=1000)}
    assert len(shop.top("user5", "book", k=1000)) == len(before) - 2
    assert shop("GET /items", domain="book", search=before[0])["items"] == []
    shop.refusal(404, "GET /similar", domain="book", item=before[0])
    shop.refusal(404, "DELETE /admin/items", domain="book", item="never known")
