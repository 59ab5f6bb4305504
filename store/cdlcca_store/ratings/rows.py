"""Packs users' entries into rows of the database, and unpacks them."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from cdlcca_store.database import Database
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.times import UNDATED

CODE, VALUE, TIME = np.dtype("<i4"), np.dtype("<f4"), np.dtype("<i8")

_USER_LOCKS = 64  # users share locks, because PostgreSQL has room for only so many
_ARRAYS = ("item_codes", "item_values", "item_times", "deleted_codes", "deleted_times")
_WRITTEN = ("token", "size", *_ARRAYS)
_SIZES = "SELECT user_id, size FROM ratings WHERE size > 0 AND domain_id"
_INTO = f"ratings (user_id, domain_id, {', '.join(_WRITTEN)})"
_OR_REPLACE = "ON CONFLICT (user_id, domain_id) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in _WRITTEN
)


@dataclass(frozen=True)
class UserRows:
    """What some users have in one domain. Entries are sorted, and their `users` index `names`."""

    domain_id: int
    names: Sequence[str]
    live: Entries
    deletions: Entries


def user_locks(users: Iterable[str]) -> set[str]:
    """What a transaction must lock to change these users' rows, even rows that do not exist yet."""
    return {f"users {group}" for group in {zlib.crc32(user.encode()) % _USER_LOCKS for user in users}}


def user_digest(user: str) -> str:
    return hashlib.sha256(user.encode()).hexdigest()


def read_user_deletions(
    database: Database, connection: Connection, users: Sequence[str]
) -> NDArray[np.int64]:
    """When each user was last deleted; `UNDATED` for never."""
    if not connection.exec_driver_sql("SELECT 1 FROM deleted_users LIMIT 1").first():
        return np.full(len(users), UNDATED)
    digests = [user_digest(user) for user in users]
    found = dict(
        database.fetch_in(connection, "SELECT digest, time FROM deleted_users WHERE digest", digests)
    )
    return np.array([found.get(digest, UNDATED) for digest in digests], dtype=np.int64)


def read_sizes(connection: Connection, domain_id: int) -> dict[str, int]:
    """How many ratings each user has, for those who have any, in order of user."""
    return dict(connection.exec_driver_sql(f"{_SIZES} = {domain_id:d} ORDER BY user_id").all())


def find_sizes(
    database: Database, connection: Connection, domain_id: int, users: Sequence[str]
) -> dict[str, int]:
    """As `read_sizes`, for some users."""
    return dict(database.fetch_in(connection, f"{_SIZES} = {domain_id:d} AND user_id", users))


def read_rows(database: Database, connection: Connection, domain_id: int, users: Sequence[str]) -> UserRows:
    sql = f"SELECT user_id, {', '.join(_ARRAYS)} FROM ratings WHERE domain_id = {domain_id:d} AND user_id"
    by_user = {row[0]: row for row in database.fetch_in(connection, sql, users)}
    owners = np.array([index for index, user in enumerate(users) if user in by_user], dtype=np.int32)
    rows = [by_user[user] for user in users if user in by_user]
    _, codes, values, times, deleted_codes, deleted_times = zip(*rows, strict=True) if rows else [()] * 6
    live = Entries(_each(owners, codes), _join(codes, CODE), _join(values, VALUE), _join(times, TIME))
    gone = _join(deleted_codes, CODE)
    no_values = np.full(len(gone), np.nan, dtype=np.float32)
    deletions = Entries(_each(owners, deleted_codes), gone, no_values, _join(deleted_times, TIME))
    return UserRows(domain_id, users, live, deletions)


def write_rows(database: Database, connection: Connection, rows: UserRows, which: NDArray[np.intp]) -> None:
    """Stores the rows of the users at the indices `which`, each under a new token."""
    live, gone = rows.live.bounds(len(rows.names)), rows.deletions.bounds(len(rows.names))
    packed = zip(
        [rows.names[index] for index in which.tolist()],
        [rows.domain_id] * len(which),
        np.frombuffer(os.urandom(8 * len(which)), dtype=np.int64).tolist(),
        np.diff(live)[which].tolist(),
        _split(rows.live.items, CODE, live, which),
        _split(rows.live.values, VALUE, live, which),
        _split(rows.live.times, TIME, live, which),
        _split(rows.deletions.items, CODE, gone, which),
        _split(rows.deletions.times, TIME, gone, which),
        strict=True,
    )
    database.insert(connection, _INTO, list(packed), _OR_REPLACE)


def dated(packed: bytes | bytearray | None) -> NDArray[np.int64] | None:
    """The times in `packed`, or None if none of them is a date."""
    times = np.frombuffer(packed or b"", TIME)
    return times if times.max(initial=UNDATED) > UNDATED else None


def _join(blobs: Sequence[bytes], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.frombuffer(b"".join(blobs), dtype)


def _each(owners: NDArray[np.int32], codes: Sequence[bytes]) -> NDArray[np.int32]:
    return np.repeat(owners, np.fromiter(map(len, codes), np.intp, len(codes)) // CODE.itemsize)


def _split(
    array: NDArray[Any], dtype: np.dtype[Any], bounds: NDArray[np.intp], which: NDArray[np.intp]
) -> list[bytearray]:
    # sqlite3 binds a bytearray directly, but first looks for an adapter for bytes.
    data, offsets = bytearray(np.ascontiguousarray(array, dtype).data), bounds * dtype.itemsize
    starts, ends = offsets[which].tolist(), offsets[which + 1].tolist()
    return [data[start:end] for start, end in zip(starts, ends, strict=True)]
