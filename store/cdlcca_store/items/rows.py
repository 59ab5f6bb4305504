"""Items as rows of the database, each stamped with the revisions that last changed it and its text."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, text

from cdlcca_store.attributes import text_values
from cdlcca_store.database import Database
from cdlcca_store.database.base import read_in_parts
from cdlcca_store.items.fields import Item

ITEMS_PER_READ = 20_000
CATEGORIES, ATTRIBUTES = "CAST(categories AS TEXT)", "CAST(attributes AS TEXT)"
ITEM, ITEM_WITHOUT_DESCRIPTION = (
    f"code, name, title, {CATEGORIES}, hidden, {description}, {ATTRIBUTES}, removed"
    for description in ("description", "NULL")
)
"""The columns that `item_of` takes."""

_WRITTEN = (
    "title",
    "categories",
    "hidden",
    "description",
    "attributes",
    "removed",
    "listed",
    "text_revision",
)
_INTO = f"items (domain_id, code, name, {', '.join(_WRITTEN)})"
_OR_REPLACE = "ON CONFLICT (domain_id, code) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in _WRITTEN
)


def item_of(row: Sequence[Any]) -> Item:
    """Returns the item in a `row` of the columns `ITEM`."""
    code, name, title, categories, hidden, description, attributes, removed = row
    kinds, values = tuple(from_json(categories) or ()), from_json(attributes) or {}
    return Item(code, name, title, kinds, bool(hidden), description, values, bool(removed))


def from_json(stored: str | None) -> Any:
    """Returns the value of a `stored` JSON column, or None."""
    return stored and orjson.loads(stored)


def read_changed(
    connection: Connection, columns: str, domain_id: int, since: int, stamp: str = "listed"
) -> Iterator[Sequence[Any]]:
    """Reads the items that have changed, in order of code and some at a time.

    Args:
        connection: A read transaction.
        columns: What to select, in SQL.
        domain_id: The items' domain.
        since: The revision after which they changed.
        stamp: `listed` for any change, or `text_revision` for a change of text.
    """
    # A first read walks the table, which is in order already. A later one takes the stamp's partial index.
    # SQLite seeks by the first condition, and `+ 0` keeps it from preferring the table for its order.
    wanted = (
        f"{stamp} > {since:d} AND {stamp} > 0 ORDER BY code + 0"
        if since
        else f"{stamp} + 0 > 0 ORDER BY code"
    )
    query = text(f"SELECT {columns} FROM items WHERE domain_id = {domain_id:d} AND {wanted}")
    return read_in_parts(connection, query, ITEMS_PER_READ)


def read_items(
    database: Database, connection: Connection, domain_id: int, codes: Sequence[int]
) -> dict[int, tuple[Item, int, int]]:
    """Reads some items by code.

    Args:
        database: The database.
        connection: A transaction.
        domain_id: The items' domain.
        codes: Their codes.

    Returns:
        By code: the item, the revision that last changed it, and the one that last changed its text.
    """
    sql = f"SELECT {ITEM}, listed, text_revision FROM items WHERE domain_id = {domain_id:d} AND code"
    found = database.fetch_in(connection, sql, codes)
    return {row[0]: (item_of(row), listed, text_revision) for *row, listed, text_revision in found}


def write_items(
    database: Database,
    connection: Connection,
    domain_id: int,
    stored: dict[int, tuple[Item, int, int]],
    items: Sequence[Item],
    revision: int,
) -> None:
    """Stores those items that have changed, so that a nightly feed makes workers read only its news.

    Args:
        database: The database.
        connection: A write transaction that holds the domain's items.
        domain_id: The items' domain.
        stored: What `read_items` gave for them.
        items: The items as they are to be.
        revision: The stamp for the changes.
    """
    rows = []
    for item in items:
        before, listed, text_revision = stored[item.code]
        attributes = _to_json(item.attributes)  # These are compared as JSON, since Python takes 1 for True.
        if listed and item == before and attributes == _to_json(before.attributes):
            continue
        if _text(item) != _text(before):
            text_revision = revision
        fields = (
            item.title,
            _to_json(item.categories),
            item.hidden,
            item.description,
            attributes,
            item.removed,
        )
        rows.append((domain_id, item.code, item.name, *fields, revision, text_revision))
    database.insert(connection, _INTO, rows, _OR_REPLACE)


def _text(item: Item) -> tuple[object, ...]:
    return item.title, item.description, item.categories, item.removed, text_values(item.attributes)


def _to_json(value: object) -> str | None:
    return orjson.dumps(value).decode() if value else None
