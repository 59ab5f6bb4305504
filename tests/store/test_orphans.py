"""Items that nobody describes, and what deletions leave behind."""

import pytest

from cdlcca_store import ConflictError, Rating, Settings, Store, orphans
from tests.support.items import listed
from tests.support.ratings import load, stored


def post(store, user, *items):
    return store.ratings.write(Rating(user, "book", item) for item in items)


def test_items_that_only_a_deleted_user_had_go_and_the_others_keep_their_codes(store):
    load(
        store,
        [("bot", "junk"), ("bot", "described"), ("bot", "shared"), ("ann", "shared"), ("ann", "unrated")],
    )
    post(store, "bot", "taken back")
    store.ratings.delete("bot", "book", "taken back")
    store.ratings.delete("ann", "book", "unrated")
    store.items.update([{"domain": "book", "item": "described", "title": "Emma"}])
    book, revision = store.domains.get("book"), store.revision().items
    names = store.items.names(book)
    store.ratings.delete_user("bot")
    store.upkeep.run_if_due()
    assert store.items.codes(book, names) == {"described": 0, "shared": 2, "unrated": 3}
    assert [(item.code, item.hidden) for item in listed(store, book, revision)] == [(1, True), (4, True)]
    assert store.domains.sizes()[0].items == 3
    assert post(store, "ann", "junk").stored == 1
    assert store.items.codes(book, ["junk"]) == {"junk": 5}


def test_an_item_that_is_rated_during_the_search_stays(embedded, monkeypatch):
    def then_rated(*arguments, search=orphans._unrated):
        found = search(*arguments)
        post(embedded, "ann", "a")
        return found

    load(embedded, [("bot", "a")])
    embedded.ratings.delete_user("bot")
    monkeypatch.setattr(orphans, "_unrated", then_rated)
    embedded.upkeep.run()
    assert stored(embedded) == {("ann", "a"): None}


def test_requests_can_make_only_so_many_undescribed_items(settings):
    with Store(Settings(**settings.model_dump() | {"max_posted_items": 2})) as store:
        load(store, [("ann", f"imported {n}") for n in range(5)])
        post(store, "bot", "a", "b")
        with pytest.raises(ConflictError, match="CDLCCA_MAX_POSTED_ITEMS"):
            post(store, "ann", "a", "c")
        assert post(store, "bob", "a", "imported 1").stored == 2
        store.items.update([{"domain": "book", "item": "a", "title": "Emma"}])
        assert post(store, "ann", "c").stored == 1
        store.ratings.delete_user("bot")
        store.upkeep.run()
        assert post(store, "ann", "d").stored == 1


def test_deleting_a_rating_stores_no_user_and_no_item(embedded):
    book = embedded.domains.put("book", None)
    post(embedded, "a-deleted-name", "a")
    embedded.ratings.delete("a-deleted-name", "book", "an-earlier-typo")
    embedded.ratings.delete_user("a-deleted-name")
    embedded.ratings.delete("a-deleted-name", "book", "a-later-typo")
    embedded.ratings.delete("an-unknown-name", "book", "b")
    assert embedded.items.names(book) == ["a"]
    files = b"".join(path.read_bytes() for path in embedded.settings.home.iterdir())
    assert not [word for word in (b"a-deleted-name", b"an-unknown-name", b"-typo") if word in files]
    assert load(embedded, [("an-unknown-name", "b")]).ignored == 1
