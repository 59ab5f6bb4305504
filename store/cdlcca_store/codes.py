"""Item codes: dense whole numbers per domain that never change, so ratings and models can share them."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from cdlcca_store.database import Database, schema

_items = schema.items


def count_items(connection: Connection, domain_id: int) -> int:
    last: int | None = connection.scalar(
        select(func.max(_items.c.code)).where(_items.c.domain_id == domain_id)
    )
    return 0 if last is None else last + 1


def all_names(connection: Connection, domain_id: int, first: int = 0) -> list[str]:
    """The names in order of code, so that a code is an index into the list."""
    query = select(_items.c.name).where(_items.c.domain_id == domain_id, _items.c.code >= first)
    return list(connection.scalars(query.order_by(_items.c.code)).all())


def find_names(
    database: Database, connection: Connection, domain_id: int, codes: Sequence[int]
) -> dict[int, str]:
    sql = f"SELECT code, name FROM items WHERE domain_id = {domain_id:d} AND code"
    return dict(database.fetch_in(connection, sql, codes))


def find_codes(
    database: Database, connection: Connection, domain_id: int, names: Sequence[str]
) -> dict[str, int]:
    sql = f"SELECT name, code FROM items WHERE domain_id = {domain_id:d} AND name"
    return dict(database.fetch_in(connection, sql, names))


def assign_codes(
    database: Database, connection: Connection, domain_id: int, names: Sequence[str]
) -> dict[str, int]:
    """Codes for all the names. New ones are numbered in sorted order, whatever order they came in."""
    codes = find_codes(database, connection, domain_id, names)
    if missing := [name for name in names if name not in codes]:
        database.lock(connection, [f"items {domain_id}"])
        codes |= find_codes(database, connection, domain_id, missing)  # another writer may have been first
        first = count_items(connection, domain_id)
        new = {name: code for code, name in enumerate(sorted(set(missing) - codes.keys()), first)}
        rows = [(domain_id, code, name) for name, code in new.items()]
        database.insert(connection, "items (domain_id, code, name)", rows)
        codes |= new
    return codes
