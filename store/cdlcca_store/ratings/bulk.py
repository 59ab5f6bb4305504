"""Ratings a whole domain at a time: for training and for exports."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from cdlcca_store import codes
from cdlcca_store.database import schema
from cdlcca_store.domains import IMPORT_LOCK, Domain, pick, read_domains
from cdlcca_store.ratings import rows
from cdlcca_store.ratings.live import LiveRatings
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.ratings.rows import CODE, VALUE

_USERS_PER_READ = 2000
_ratings = schema.ratings


@dataclass(frozen=True)
class DomainRatings:
    """A CSR matrix of users × item codes. NaN in `values` means "seen, not rated"."""

    domain: Domain
    indptr: NDArray[np.int64]
    items: NDArray[np.int32]
    values: NDArray[np.float32]
    item_count: int


@dataclass(frozen=True)
class Snapshot:
    users: list[str]
    """Everyone with a rating in one of the domains, sorted. Each matrix has a row for each."""
    domains: dict[str, DomainRatings]


@dataclass(frozen=True)
class Scan:
    items: list[str]
    """Names, at the index of their codes."""
    size: int
    runs: Iterator[tuple[list[str], Entries]]
    """Users in sorted order, some at a time, with the entries that index them."""


class Ratings(LiveRatings):
    def snapshot(
        self, domains: Sequence[str] | None = None, *, on_wait: Callable[[], None] | None = None
    ) -> Snapshot:
        """The named domains, or all, as of one moment. Calls `on_wait` if it must wait for an import."""
        database = self._database
        with database.hold(IMPORT_LOCK, shared=True, on_wait=on_wait), database.read() as connection:
            known = read_domains(connection)
            chosen = [pick(known, name) for name in (known if domains is None else domains)]
            packed = [_read_packed(connection, domain) for domain in chosen]
        users = sorted(dict.fromkeys(chain.from_iterable(sizes for sizes, _ in packed)))
        matrices = {}
        for sizes, ratings in packed:
            indptr = np.cumsum([0, *map(sizes.get, users, repeat(0))], dtype=np.int64)
            matrices[ratings.domain.name] = replace(ratings, indptr=indptr)
        return Snapshot(users, matrices)

    def users(self, domain: Domain) -> list[str]:
        """Everyone with a rating in the domain, sorted."""
        with self._database.read() as connection:
            return list(rows.read_sizes(connection, domain.id))

    def count_known(self, users: Sequence[str], domain: Domain | None = None) -> int:
        """How many of the users have a rating in the domain, or in any."""
        with self._database.read() as connection:
            if domain:
                return len(rows.find_sizes(self._database, connection, domain.id, users))
            sql = "SELECT DISTINCT user_id FROM ratings WHERE size > 0 AND user_id"
            return len(self._database.fetch_in(connection, sql, users))

    @contextmanager
    def scan(self, domain: Domain) -> Iterator[Scan]:
        """The whole domain as of one moment, read a part at a time."""
        with self._database.read() as connection:
            sizes = rows.read_sizes(connection, domain.id)
            users = list(sizes)
            parts = (
                users[start : start + _USERS_PER_READ] for start in range(0, len(users), _USERS_PER_READ)
            )
            runs = (
                (part, rows.read_rows(self._database, connection, domain.id, part).live) for part in parts
            )
            yield Scan(codes.all_names(connection, domain.id), sum(sizes.values()), runs)


def _read_packed(connection: Connection, domain: Domain) -> tuple[dict[str, int], DomainRatings]:
    """Each user's number of ratings, and the ratings in the same order, as yet with no `indptr`."""
    query = select(*_ratings.c["user_id", "size", "item_codes", "item_values"])
    query = query.where(_ratings.c.domain_id == domain.id, _ratings.c.size > 0).order_by(_ratings.c.user_id)
    sizes: dict[str, int] = {}
    items, values = bytearray(), bytearray()
    for part in connection.execute(query.execution_options(yield_per=_USERS_PER_READ)).partitions():
        users, counts, some_items, some_values = zip(*part, strict=True)
        sizes.update(zip(users, counts, strict=True))
        items += b"".join(some_items)
        values += b"".join(some_values)
    arrays = np.empty(0, np.int64), np.frombuffer(items, CODE), np.frombuffer(values, VALUE)
    return sizes, DomainRatings(domain, *arrays, codes.count_items(connection, domain.id))
