import pytest

from cdlcca_store import ConflictError, InvalidError, Item, NotFoundError, Rating, Scale
from tests.support.items import listed


def test_a_scale_can_be_changed_freely_only_while_the_domain_is_empty(store):
    store.domains.put("book", Scale(1, 10))
    store.domains.put("book", Scale(1, 5))
    store.ratings.write([Rating("ann", "book", "a", 5)])
    assert store.domains.put("book", Scale(0.5, 5)).scale == Scale(0.5, 5)
    with pytest.raises(ConflictError):
        store.domains.put("book", Scale(1, 5))


def test_a_domain_made_again_is_another_domain(store):
    store.domains.put("music", None)
    old = store.domains.put("book", None)
    store.ratings.write(Rating(f"u{n}", domain, f"i{n}") for n in range(2500) for domain in ("book", "music"))
    before = store.revision()
    store.domains.delete("book")
    assert store.revision() != before
    with pytest.raises(NotFoundError, match="The domains are music"):
        store.domains.get("book")
    assert store.domains.put("book", None).id > old.id
    assert [(size.users, size.items, size.ratings) for size in store.domains.sizes()] == [
        (0, 0, 0),
        (2500,) * 3,
    ]
    assert list(store.ratings.tokens_of(["u7"])["u7"]) == [store.domains.get("music").id]


def test_an_item_update_sets_the_fields_given_and_keeps_the_rest(store):
    book = store.domains.put("book", None)
    store.ratings.write([Rating("ann", "book", "z"), Rating("ann", "book", "y")])
    store.items.update([{"domain": "book", "item": "a", "title": "Emma", "categories": ["novel"]}])
    before = store.revision()
    store.items.update([{"domain": "book", "item": " a ", "hidden": True}, {"domain": "book", "item": "z"}])
    assert store.revision().items > before.items
    assert listed(store, book) == [Item(1, "z", None, (), False), Item(2, "a", "Emma", ("novel",), True)]
    assert store.items.codes(book, ["y", "unknown"]) == {"y": 0}


@pytest.mark.parametrize("bad", [{"domain": "film"}, {"title": "a\0"}, {"categories": [""]}])
def test_item_updates_are_all_or_nothing(store, bad):
    book = store.domains.put("book", None)
    with pytest.raises((InvalidError, NotFoundError)):
        store.items.update([{"domain": "book", "item": "a"}, {"domain": "book", "item": "b", **bad}])
    assert store.items.names(book) == []
