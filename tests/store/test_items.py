import pyarrow as pa
import pytest

from cdlcca_store import InvalidError, Item
from cdlcca_store.attributes import MAX_ATTRIBUTES
from cdlcca_store.items import rows
from cdlcca_store.items.texts import TEXT_SCHEMA


def describe(store, item="a", **fields):
    store.items.update([{"domain": "book", "item": item, **fields}])
    return store.revision().items


def test_attributes_merge_in_any_letter_case_and_none_removes_one(store):
    book = store.domains.put("book", None)
    describe(
        store, description="Wit.", attributes={"brand": " Acme ", "stock": 3.0, "used": 1, "sizes": [8, "L"]}
    )
    describe(store, attributes={"Stock": 0, "BRAND": None, "price": 9.5})
    describe(store, attributes={"used": True})
    attributes = {"Stock": 0, "used": True, "sizes": ["8", "L"], "price": 9.5}
    (item,) = store.items.listed(book)
    assert item == Item(0, "a", description="Wit.", attributes=attributes)
    assert item.attributes["used"] is True
    assert list(store.items.changed(book)) == [[Item(0, "a", attributes=attributes)]]


def test_a_change_of_stock_is_no_change_of_text_and_a_repeat_is_no_change(store):
    book = store.domains.put("book", None)
    describe(store, "b", title="Dune")
    first = describe(store, title="Emma", categories=["novel"], attributes={"stock": 3, "brand": "Acme"})
    describe(store, "b", title="Dune")
    stocked = describe(store, hidden=True, attributes={"stock": "0", "used": False})
    assert [item.name for item in store.items.listed(book, first)] == ["a"]
    assert (store.items.text_revision(book), list(store.items.texts(book, first))) == (first, [])
    assert describe(store, attributes={"region": ["EU", "UK"]}) == store.items.text_revision(book)
    (text,) = pa.Table.from_batches(store.items.texts(book, stocked), TEXT_SCHEMA).to_pylist()
    assert list(text.values()) == [1, "Emma", ["novel"], None, ["Acme", "EU", "UK"], False]


@pytest.mark.parametrize("stamp", ["listed", "text_revision"])
def test_a_change_is_read_without_a_scan_of_the_catalogue(embedded, stamp):
    book = embedded.domains.put("book", None)
    embedded.items.update({"domain": "book", "item": f"i{n}", "title": "x"} for n in range(2000))
    since, steps = describe(embedded, "i7", title="y") - 1, []
    with embedded.database.read() as connection:
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        assert list(rows.read_changed(connection, "name, title", book.id, since, stamp)) == [[("i7", "y")]]
    assert len(steps) < 200


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"description": "x" * 2**21}, "50,000 characters"),
        ({"attributes": {"note": "x" * 2**21}}, "'note' is longer"),
        ({"attributes": {f"a{n}": n for n in range(MAX_ATTRIBUTES + 1)}}, "limit is 200"),
        ({"attributes": {"size": {"eu": 40}}}, "'size' must be text"),
        ({"attributes": {"price": float("nan")}}, "no number"),
        ({"attributes": {"Title": "x"}}, "field of the item"),
        ({"attributes": {"a": 1, "A": 2}}, "same name"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_an_item_cannot_have(embedded, fields, cause):
    book = embedded.domains.put("book", None)
    with pytest.raises(InvalidError, match=cause):
        describe(embedded, **fields)
    assert embedded.items.names(book) == []
