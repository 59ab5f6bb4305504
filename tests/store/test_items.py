import pyarrow as pa
import pytest

from cdlcca_store import InvalidError, Item, NotFoundError, Settings, Store
from cdlcca_store.attributes import MAX_ATTRIBUTES
from cdlcca_store.backup import back_up, restore
from cdlcca_store.exporting import export_ratings
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.importing import import_columns
from cdlcca_store.items import rows
from cdlcca_store.items.removing import remove_items
from cdlcca_store.items.texts import TEXT_SCHEMA
from cdlcca_store.items.transfer import export_items, import_items
from tests.support.items import listed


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
    (item,) = listed(store, book)
    assert item == Item(0, "a", description="Wit.", attributes=attributes)
    assert item.attributes["used"] is True
    assert list(store.items.changed(book)) == [[Item(0, "a", attributes=attributes)]]


def test_a_change_of_stock_is_no_change_of_text_and_a_repeat_is_no_change(store):
    book = store.domains.put("book", None)
    describe(store, "b", title="Dune")
    first = describe(store, title="Emma", categories=["novel"], attributes={"stock": 3, "brand": "Acme"})
    describe(store, "b", title="Dune")
    stocked = describe(store, hidden=True, attributes={"stock": "0", "used": False})
    assert [item.name for item in listed(store, book, first)] == ["a"]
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


def test_a_removed_item_is_gone_from_ratings_and_exports_and_stays_out(store, tmp_path):
    nightly, feed = (
        {"user": ["ann", "ann", "bob"], "item": ["a", "b", "a"]},
        {"item": ["a", "b"], "stock": [1, 2]},
    )
    import_columns(store, "book", nightly, None)
    book = store.domains.get("book")
    import_items(store, "book", [feed], ReadOptions())
    with pytest.raises(NotFoundError, match="'typo'"):
        remove_items(store, "book", ["b", "typo"])
    before = store.revision().items
    for _ in range(2):
        remove_items(store, "book", ["a"])
        import_columns(store, "book", nightly, None)
        assert import_items(store, "book", [feed], ReadOptions()).passed_over == 1
    assert listed(store, book, before) == [Item(0, "a", hidden=True, removed=True)]
    assert store.items.text_revision(book) > before
    assert (
        export_items(store, "book", tmp_path / "i.csv")
        == export_ratings(store, "book", tmp_path / "r.csv")
        == 1
    )
    assert (store.items.codes(book, ["b"]), store.ratings.users(book)) == ({"b": 1}, ["ann"])
    import_items(store, "book", [feed], ReadOptions(), restore_deleted=True)
    assert listed(store, book)[0] == Item(0, "a", attributes={"stock": 1})


def test_a_backup_keeps_attributes_and_removals(embedded, settings, tmp_path):
    book = embedded.domains.put("book", None)
    describe(embedded, description="Wit.", attributes={"stock": 3, "region": ["EU"], "used": True})
    describe(embedded, "b")
    remove_items(embedded, "book", ["b"])
    back_up(embedded, tmp_path / "backup", lambda *_: None)
    with Store(Settings(home=tmp_path / "copy", database_url=settings.database_url)) as copy:
        restore(copy, tmp_path / "backup", lambda *_: None)
        assert listed(copy, book) == listed(embedded, book)
        assert copy.items.text_revision(book) < describe(copy, title="Emma") == copy.items.text_revision(book)
