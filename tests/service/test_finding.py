"""Finding items and users."""

import time

import numpy as np
import pytest

from cdlcca_models.recommending.columns import TextColumn
from cdlcca_service.searching.search_index import SearchIndex
from tests.support.servers import wait_for
from tests.support.tastes import items

TITLES = {
    "inside": "Riptide",
    "word": "Low Tide",
    "start": "Tides of Björk",
    "whole": "TIDE",
    "hidden": "Tide",
    "signs": "100% (a.*b) \\E_",
    "tide": None,
}


@pytest.fixture(scope="module")
def shelf(api):
    """Searches a domain that has no model."""
    api("PUT /admin/domains/shelf", {"scale": None})
    rows = [
        {"domain": "shelf", "item": item, "title": title, "hidden": item == "hidden", "categories": [item[0]]}
        for item, title in TITLES.items()
    ]
    api("POST /admin/items", {"items": rows})
    time.sleep(1)  # every worker looks for changes four times in that
    return lambda **query: [each["item"] for each in api("GET /items", domain="shelf", **query)["items"]]


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("tide", ["tide", "whole", "start", "word", "inside"]),
        ("  tide   LOW ", ["word"]),
        ("BJORK", ["start"]),
        ("björk", ["start"]),
        ("INSI", ["inside"]),
        ("(a.*b) \\E", ["signs"]),
        ("%", ["signs"]),
        ("t.de", []),
        ("hidden", []),
        ("\ufdfa" * 2000, []),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_closer_matches_come_first_and_no_character_is_special(shelf, search, expected):
    assert shelf(search=search) == expected
    assert shelf(search=search, k=2) == expected[:2]


def test_an_item_is_found_with_its_categories_and_by_them(api, shelf):
    found = api("GET /items", domain="shelf", search="word", k=1)
    word = {"item": "word", "title": "Low Tide", "categories": ["w"], "description": None, "attributes": {}}
    assert found == {"domain": "shelf", "items": [word]}
    assert shelf(search="tide", category=["W", "h"]) == ["whole", "word"]
    assert set(shelf()) == TITLES.keys() - {"hidden"}


def test_searches_follow_changes(api, shelf):
    assert shelf(search="newcomer") == []
    api.rate("browser", "shelf", ["Newcomer"], rating=None)
    assert shelf(search="newcomer") == ["Newcomer"]
    api("POST /admin/items", {"items": [{"domain": "shelf", "item": "Newcomer", "title": "Renamed"}]})
    wait_for(lambda: shelf(search="renamed") == ["Newcomer"])
    wait_for(lambda: api("GET /ratings", user="browser")["ratings"][0]["title"] == "Renamed")


def test_equal_matches_are_in_the_popular_lists_order(api):
    def found(**query):
        return [each["item"] for each in api("GET /items", domain="music", **query)["items"]]

    assert found() == api.top("stranger")
    assert found(search="MUSIC1.") == api.top("stranger", candidates=items("music", 1))


def test_codes_hold_across_blocks_however_the_items_arrive():
    names = [f"item {code}" for code in range(10_000)]
    texts = SearchIndex(TextColumn(edits={4096: "Needle", 9999: "needles"}))
    for part in (names[:5], names[5:9000], [], names[9000:]):
        texts = texts.extended(part)
    whole, start, *_ = texts.matches("needle")
    assert (np.flatnonzero(whole).tolist(), np.flatnonzero(start).tolist()) == ([4096], [4096, 9999])


def test_users_are_found_by_how_their_ids_start(api):
    def found(**query):
        return api("GET /admin/users", **query)["users"]

    assert found(domain="book", search="user29", k=3) == ["user29", "user290", "user291"]
    api.rate("50% off", "book", ["book0.00"])
    api.rate("50% off", "music", ["music0.00"])
    api.rate("50 cents", "book", ["book0.00"])
    assert (found(search="50"), found(search="50%")) == (["50 cents", "50% off"], ["50% off"])
    assert found(search="50", domain="music") == ["50% off"]
    api("DELETE /ratings", user="50 cents", domain="book", item="book0.00")
    assert found(search="50") == ["50% off"]
