"""Ratings a whole domain at a time: for training and for exports."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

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
            sizes = [rows.read_sizes(connection, domain.id) for domain in chosen]
            users = sorted(dict.fromkeys(user for each in sizes for user in each))
            matrices = [_matrix(connection, *pair, users) for pair in zip(chosen, sizes, strict=True)]
        return Snapshot(users, {matrix.domain.name: matrix for matrix in matrices})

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


def _matrix(connection: Connection, domain: Domain, sizes: dict[str, int], users: list[str]) -> DomainRatings:
    indptr = np.cumsum([0, *(sizes.get(user, 0) for user in users)], dtype=np.int64)
    items, values = np.empty(indptr[-1], CODE), np.empty(indptr[-1], VALUE)
    query = select(_ratings.c.item_codes, _ratings.c.item_values).where(_ratings.c.domain_id == domain.id)
    filled = 0
    result = connection.execute(
        query.order_by(_ratings.c.user_id).execution_options(yield_per=_USERS_PER_READ)
    )
    for part in result.partitions(_USERS_PER_READ):
        some_items, some_values = (b"".join(column) for column in zip(*part, strict=True))
        span = slice(filled, filled + len(some_items) // CODE.itemsize)
        items[span], values[span] = np.frombuffer(some_items, CODE), np.frombuffer(some_values, VALUE)
        filled = span.stop
    return DomainRatings(domain, indptr, items, values, codes.count_items(connection, domain.id))
