"""Ratings and events through the client, to a worker in this process."""

from datetime import UTC, datetime

import pytest

from cdlcca import Client
from cdlcca.client import ApiError
from cdlcca_store import Settings
from tests.support.service import ADMIN_KEY
from tests.support.threaded import serving_here


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"), admin_key=ADMIN_KEY)
    with serving_here(settings) as api, Client(str(api.base_url), ADMIN_KEY) as client:
        yield client


def test_the_answer_tells_of_ignored_rows(client):
    client.put_domain("book", (1, 5))
    client.delete_rating("ann", "book", "gone")
    rows = [
        ("a", 5, "20240131"),
        ("a", 5, "20240131"),
        ("a", 1, "2023-01-01"),
        ("a", None, None),
        ("gone", 3, 5),
    ]
    stored = client.rate(
        {"user": "ann", "domain": "book", "item": item, "rating": value, "timestamp": when}
        for item, value, when in rows
    )
    assert (stored, stored.ignored) == (1, 4)
    assert stored.reasons == {"duplicate": 1, "superseded": 1, "already_rated": 1, "deleted": 1}
    assert client.ratings("ann")[0].timestamp == datetime(2024, 1, 31, tzinfo=UTC)


def test_a_shops_events(client):
    def events(user):
        return [each.event for each in client.ratings(user, "shop")]

    client.put_domain("shop", None, events={"view": 1, "purchase": 5})
    row = {"user": "visitor", "domain": "shop", "item": "a"}
    with pytest.raises(ApiError, match="no event 'wish'"):
        client.rate([row | {"event": "view"}, row | {"event": "wish"}])
    client.rate(
        [
            row | {"event": "view", "timestamp": "2020-01-01"},
            row | {"event": "purchase"},
            row | {"event": "view"},
        ]
    )
    assert client.merge_users("visitor", "bob") == 3
    assert (events("visitor"), events("bob")) == ([], ["view", "view", "purchase"])
    client.delete_rating("bob", "shop", "a", event="purchase")
    shop = client.put_domain("shop", keep_days=30)
    assert (shop.events, shop.keep_days) == ({"view": 1, "purchase": 5}, 30)
    client.put_domain("shop", keep_days=None)
    assert events("bob") == ["view"]


@pytest.mark.parametrize(
    ("call", "status"),
    [
        (lambda client: client.merge_users("ann", " ann"), 422),
        (lambda client: client.put_domain("misspelt", keep_days=5), 404),
        (lambda client: client.put_domain("tea", events={"view": "much"}), 422),
        (lambda client: client.put_domain("tea", None, keep_days=-1), 422),
    ],
)
def test_refusals(client, call, status):
    with pytest.raises(ApiError) as refused:
        call(client)
    assert refused.value.status == status
