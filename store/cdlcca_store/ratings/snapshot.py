"""Ratings as of one moment, as matrices: all at once, or a block of users at a time in other processes."""

from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select, text

from cdlcca_store import codes
from cdlcca_store.database import Moment, schema
from cdlcca_store.domains import Domain, read_domains
from cdlcca_store.ratings.rows import CODE, VALUE, dated

USERS_PER_READ = 2000
_ratings = schema.ratings

_FIRST_USERS = text("""
    SELECT min(user_id) AS first FROM (
        SELECT user_id, sum(size) AS size, sum(sum(size)) OVER (ORDER BY user_id) AS running
        FROM ratings WHERE size > 0 GROUP BY user_id
    ) AS users
    GROUP BY CAST(running - size AS BIGINT) * :blocks / (SELECT CAST(sum(size) AS BIGINT) FROM ratings)
    ORDER BY first
""")


class UserRange(NamedTuple):
    """The ids from `first` up to `stop`, which is left out. None leaves an end open."""

    first: str | None = None
    stop: str | None = None


@dataclass(frozen=True)
class DomainRatings:
    """A CSR matrix of users × item codes, with each row sorted by item and then by time.

    Attributes:
        domain: The domain as it stood when the ratings were read.
        indptr: Where each user's entries start, and where the last one's end.
        items: Item codes. One repeats within a row only in a domain with events.
        values: Ratings, with NaN for "seen, not rated".
        item_count: One more than the domain's highest item code.
        times: Microseconds, with `UNDATED` for none. None if the domain has no dated rating.
        events: Event codes, with 0 for no event. None if the domain has never had events.
    """

    domain: Domain
    indptr: NDArray[np.int64]
    items: NDArray[np.int32]
    values: NDArray[np.float32]
    item_count: int
    times: NDArray[np.int64] | None = None
    events: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Snapshot:
    users: list[str]
    """Everyone with a rating in one of the domains, sorted. Each matrix has a row for each."""
    domains: dict[str, DomainRatings]


@dataclass(frozen=True)
class Frozen:
    """It can be sent to other processes, and gives them the same ratings however late they read."""

    moment: Moment

    def ranges(self, blocks: int) -> list[UserRange]:
        """Up to so many, with about equal numbers of ratings."""
        with self.moment.read() as connection:
            cuts = connection.scalars(_FIRST_USERS, {"blocks": blocks}).all()[1:]
        return [UserRange(*ends) for ends in pairwise([None, *cuts, None])]

    def read(self, users: UserRange, *, times: bool = True) -> Snapshot:
        """The ratings of a range of `users`, with their times unless `times` is false."""
        with self.moment.read() as connection:
            return read_snapshot(connection, users, times=times)


def read_snapshot(connection: Connection, within: UserRange, *, times: bool) -> Snapshot:
    packed = [_read_packed(connection, domain, within, times) for domain in read_domains(connection).values()]
    users = sorted(dict.fromkeys(chain.from_iterable(sizes for sizes, _ in packed)))
    matrices = {}
    for sizes, ratings in packed:
        indptr = np.cumsum([0, *map(sizes.get, users, repeat(0))], dtype=np.int64)
        matrices[ratings.domain.name] = replace(ratings, indptr=indptr)
    return Snapshot(users, matrices)


def _read_packed(
    connection: Connection, domain: Domain, within: UserRange, times: bool
) -> tuple[dict[str, int], DomainRatings]:
    """Each user's number of ratings, and the ratings in the same order, as yet with no `indptr`."""
    query = select(
        *_ratings.c["user_id", "size", "item_codes", "item_values"], *[_ratings.c.item_times] * times
    )
    query = query.where(_ratings.c.domain_id == domain.id, _ratings.c.size > 0).order_by(_ratings.c.user_id)
    if within.first is not None:
        query = query.where(_ratings.c.user_id >= within.first)
    if within.stop is not None:
        query = query.where(_ratings.c.user_id < within.stop)
    sizes: dict[str, int] = {}
    items, values, dates = bytearray(), bytearray(), bytearray()
    for part in connection.execute(query.execution_options(yield_per=USERS_PER_READ)).partitions():
        users, counts, some_items, some_values, *some_dates = zip(*part, strict=True)
        sizes.update(zip(users, counts, strict=True))
        items += b"".join(some_items)
        values += b"".join(some_values)
        dates += b"".join(chain(*some_dates))
    arrays = np.empty(0, np.int64), np.frombuffer(items, CODE), np.frombuffer(values, VALUE)
    return sizes, DomainRatings(domain, *arrays, codes.count_items(connection, domain.id), dated(dates))
