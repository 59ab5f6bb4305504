"""Item codes: dense whole numbers per domain that never change, so ratings and models can share them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from cdlcca_store.database import Database, schema
from cdlcca_store.errors import ConflictError

_WORTH_ASKING_FOR = 10_000  # codes; for more, it is quicker to read all of the removed ones
_items = schema.items


def count_items(connection: Connection, domain_id: int) -> int:
    """Returns how many item codes the domain has given out, including those of removed items."""
    last: int | None = connection.scalar(
        select(func.max(_items.c.code)).where(_items.c.domain_id == domain_id)
    )
    return 0 if last is None else last + 1


def all_names(connection: Connection, domain_id: int, first: int = 0) -> list[str]:
    """Returns the domain's item ids in order of code, from the code `first` on."""
    query = select(_items.c.name).where(_items.c.domain_id == domain_id, _items.c.code >= first)
    return list(connection.scalars(query.order_by(_items.c.code)).all())


def find_names(
    database: Database, connection: Connection, domain_id: int, codes: Sequence[int]
) -> dict[int, str]:
    """Looks up items' ids.

    Args:
        database: The database.
        connection: A transaction on it.
        domain_id: The domain.
        codes: The items' codes.

    Returns:
        The id for each code that exists.
    """
    sql = f"SELECT code, name FROM items WHERE domain_id = {domain_id:d} AND code"
    return dict(database.fetch_in(connection, sql, codes))


def find_codes(
    database: Database, connection: Connection, domain_id: int, names: Sequence[str]
) -> dict[str, int]:
    """Looks up items' codes.

    Args:
        database: The database.
        connection: A transaction on it.
        domain_id: The domain.
        names: The items' ids.

    Returns:
        The code for each id that exists.
    """
    sql = f"SELECT name, code FROM items WHERE domain_id = {domain_id:d} AND name"
    return dict(database.fetch_in(connection, sql, names))


def find_removed(
    database: Database, connection: Connection, domain_id: int, among: NDArray[np.int32]
) -> list[int]:
    """Finds which items have been removed.

    Args:
        database: The database.
        connection: A transaction on it.
        domain_id: The domain.
        among: The codes of interest.

    Returns:
        The codes of removed items: all of those among the given ones, and perhaps others.
    """
    if len(among) > _WORTH_ASKING_FOR:
        return list(connection.exec_driver_sql(f"SELECT code {_few(domain_id, 'removed')}").scalars())
    sql = f"SELECT code FROM items WHERE domain_id = {domain_id:d} AND removed AND code"
    return [code for (code,) in database.fetch_in(connection, sql, among.tolist())]


def count_removed(connection: Connection, domain_id: int) -> int:
    """Returns how many of a domain's codes belong to removed items."""
    return int(connection.exec_driver_sql(f"SELECT count(*) {_few(domain_id, 'removed')}").scalar_one())


def assign_codes(
    database: Database,
    connection: Connection,
    domain_id: int,
    names: Sequence[str],
    *,
    max_posted: int | None = None,
) -> dict[str, int]:
    """Finds items' codes, and gives new items theirs in sorted order, whatever order they came in.

    Args:
        database: The database.
        connection: A write.
        domain_id: The items' domain.
        names: The items' ids.
        max_posted: For a request's ratings, how many undescribed items such requests may make in all.

    Returns:
        The code of each name.

    Raises:
        ConflictError: If the new items would pass `max_posted`.
    """
    codes = find_codes(database, connection, domain_id, names)
    if missing := [name for name in names if name not in codes]:
        database.lock(connection, [f"items {domain_id}"])
        codes |= find_codes(database, connection, domain_id, missing)  # another writer may have been first
        first = count_items(connection, domain_id)
        new = {name: code for code, name in enumerate(sorted(set(missing) - codes.keys()), first)}
        if max_posted is None:
            database.insert(
                connection, "items (domain_id, code, name)", [(domain_id, new[name], name) for name in new]
            )
        else:
            if new and first + len(new) > max_posted:  # a smaller domain needs no counting
                _check_room(connection, domain_id, len(new), max_posted)
            rows = [(domain_id, code, name, True) for name, code in new.items()]
            database.insert(connection, "items (domain_id, code, name, posted)", rows)
        codes |= new
    return codes


def _check_room(connection: Connection, domain_id: int, wanted: int, max_posted: int) -> None:
    sql = f"SELECT count(*) {_few(domain_id, 'posted AND listed = 0')}"
    if connection.exec_driver_sql(sql).scalar_one() + wanted > max_posted:
        raise ConflictError(
            f"Posted ratings may bring a domain at most {max_posted:,} items that no catalogue describes. "
            "Describe items with POST /admin/items or import-items, or raise CDLCCA_MAX_POSTED_ITEMS."
        )


def _few(domain_id: int, condition: str) -> str:
    """The items that have a partial index. Without the `+ 0`, SQLite would walk the whole domain instead."""
    return f"FROM items WHERE domain_id + 0 = {domain_id:d} AND {condition}"
