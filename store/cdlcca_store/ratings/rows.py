"""Packs users' entries into rows of the database, and unpacks them."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, text

from cdlcca_store.database import Database
from cdlcca_store.database.base import read_in_parts
from cdlcca_store.ratings.changes import stamp_changes
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.times import UNDATED

CODE, VALUE, TIME, EVENT = np.dtype("<i4"), np.dtype("<f4"), np.dtype("<i8"), np.dtype("u1")
USERS_PER_READ = 2000

_WORTH_A_LOOK = 1000  # users
_ARRAYS = ("item_codes", "item_values", "item_times", "item_events", "item_arrivals")
_ROWS = f"SELECT user_id, size, {', '.join(_ARRAYS)} FROM ratings WHERE domain_id"
_SIZES = "SELECT user_id, size FROM ratings WHERE size > 0 AND domain_id"
_OR_REPLACE = "ON CONFLICT (user_id, domain_id) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in ("token", "size", "changed", "latest", *_ARRAYS)
)


def read_sizes(connection: Connection, domain_id: int) -> dict[str, int]:
    """Returns how many ratings each user has, for those who have any, in order of user."""
    return dict(connection.exec_driver_sql(f"{_SIZES} = {domain_id:d} ORDER BY user_id").all())


def find_sizes(
    database: Database, connection: Connection, domain_id: int, users: Sequence[str]
) -> dict[str, int]:
    """Counts some users' ratings in one domain.

    Args:
        database: The database.
        connection: A transaction on it.
        domain_id: The domain.
        users: The users' ids.

    Returns:
        The count for each user who has any.
    """
    return dict(database.fetch_in(connection, f"{_SIZES} = {domain_id:d} AND user_id", users))


def read_rows(database: Database, connection: Connection, domain_id: int, users: Sequence[str]) -> Entries:
    """Reads all that some users have in one domain.

    Args:
        database: The database.
        connection: A transaction on it.
        domain_id: The domain.
        users: The users' ids.

    Returns:
        Sorted entries, which index the users in that order.
    """
    if len(users) > _WORTH_A_LOOK and not _any_between(
        database, connection, domain_id, min(users), max(users)
    ):
        return _unpack([], [])
    found = database.fetch_in(connection, f"{_ROWS} = {domain_id:d} AND user_id", users)
    by_user = {row[0]: row for row in found}
    owners = [index for index, user in enumerate(users) if user in by_user]
    return _unpack(owners, [by_user[users[index]] for index in owners])


def read_all_rows(connection: Connection, domain_id: int, size: int) -> Generator[tuple[list[str], Entries]]:
    """Reads a whole domain in order of user.

    Args:
        connection: A read transaction.
        domain_id: The domain.
        size: About how many entries to yield at a time.

    Yields:
        Some users, and the sorted entries that index them.
    """
    query = text(f"{_ROWS} = {domain_id:d} AND size > 0 ORDER BY user_id")
    users: list[str] = []
    runs, count = [], 0
    with closing(read_in_parts(connection, query, USERS_PER_READ)) as parts:
        for part in parts:
            runs.append(_unpack(range(len(users), len(users) + len(part)), part))
            users += [row[0] for row in part]
            if (count := count + len(runs[-1])) >= size:
                yield users, Entries.joined(runs)
                users, runs, count = [], [], 0
    if runs:
        yield users, Entries.joined(runs)


def count_entries(connection: Connection, domain_id: int) -> int:
    """Returns how many ratings and events a domain has."""
    sql = f"SELECT sum(size) FROM ratings WHERE domain_id = {domain_id:d}"
    return int(connection.exec_driver_sql(sql).scalar() or 0)


def _any_between(database: Database, connection: Connection, domain_id: int, first: str, last: str) -> bool:
    """Whether any user in that range has a row. A first import learns this for one look at the index."""
    between = f"BETWEEN {database.placeholder} AND {database.placeholder}"
    sql = f"SELECT 1 FROM ratings WHERE domain_id = {domain_id:d} AND user_id {between} LIMIT 1"
    return connection.exec_driver_sql(sql, (first, last)).first() is not None


def _unpack(owners: Sequence[int], rows: Sequence[Sequence[Any]]) -> Entries:
    _, sizes, codes, values, times, events, arrivals = zip(*rows, strict=True) if rows else [()] * 7
    return Entries(
        np.repeat(np.array(owners, np.int32), np.array(sizes, np.intp)),
        np.frombuffer(b"".join(codes), CODE),
        np.frombuffer(b"".join(values), VALUE),
        np.frombuffer(b"".join(times), TIME),
        np.frombuffer(join_filled(events, sizes, np.array(0, EVENT)), EVENT) if any(events) else None,
        np.frombuffer(join_filled(arrivals, sizes, np.array(UNDATED, TIME)), TIME) if any(arrivals) else None,
    )


def write_rows(
    database: Database,
    connection: Connection,
    domain_id: int,
    users: Sequence[str],
    entries: Entries,
    which: NDArray[np.intp],
) -> None:
    """Stores some users' rows, each under a new token and at a new place in the change feed.

    Args:
        database: The database.
        connection: A write that holds the users' locks.
        domain_id: The rows' domain.
        users: The ids that the entries index.
        entries: All that those users now have there, sorted.
        which: The indices of the users whose rows are to be written.
    """
    if not len(which):
        return
    names, bounds = [users[index] for index in which.tolist()], entries.bounds(len(users))
    columns: dict[str, Iterable[Any]] = {
        "user_id": names,
        "domain_id": repeat(domain_id, len(which)),
        "token": np.frombuffer(os.urandom(8 * len(which)), dtype=np.int64).tolist(),
        "size": np.diff(bounds)[which].tolist(),
        "changed": repeat(stamp_changes(connection, names), len(which)),
        "item_codes": _split(entries.items, CODE, bounds, which),
        "item_values": _split(entries.values, VALUE, bounds, which),
        "item_times": _split(entries.times, TIME, bounds, which),
    }
    # A column that is left out is null, which costs the driver nothing.
    if (latest := _highest(entries.times, bounds, UNDATED)[which]).max() > UNDATED:
        columns["latest"] = [time if time > UNDATED else None for time in latest.tolist()]
    for name, array, dtype, nothing in (
        ("item_events", entries.events, EVENT, 0),
        ("item_arrivals", entries.arrivals, TIME, UNDATED),
    ):
        if array is not None:
            needed = (_highest(array, bounds, nothing)[which] > nothing).tolist()
            blobs = zip(_split(array, dtype, bounds, which), needed, strict=True)
            columns[name] = [blob if is_needed else None for blob, is_needed in blobs]
    packed = zip(*columns.values(), strict=True)
    database.insert(connection, f"ratings ({', '.join(columns)})", packed, _OR_REPLACE)


def join_filled(blobs: Sequence[bytes | None], sizes: Sequence[int], fill: NDArray[Any]) -> bytes:
    """Joins packed arrays of these `sizes`, with so many of `fill` in place of one that is null."""
    unit = fill.tobytes()
    return b"".join([blob or unit * size for blob, size in zip(blobs, sizes, strict=True)])


def _highest(array: NDArray[Any], bounds: NDArray[np.intp], nothing: int) -> NDArray[Any]:
    """Each user's highest number, or `nothing` for a user with none."""
    highest, filled = np.full(len(bounds) - 1, nothing, array.dtype), np.diff(bounds) > 0
    highest[filled] = np.maximum.reduceat(array, bounds[:-1][filled])
    return highest


def _split(
    array: NDArray[Any], dtype: np.dtype[Any], bounds: NDArray[np.intp], which: NDArray[np.intp]
) -> list[bytearray]:
    # sqlite3 binds a bytearray directly, but first looks for an adapter for bytes.
    data, offsets = bytearray(np.ascontiguousarray(array, dtype).data), bounds * dtype.itemsize
    starts, ends = offsets[which].tolist(), offsets[which + 1].tolist()
    return [data[start:end] for start, end in zip(starts, ends, strict=True)]
