"""Ratings as of one moment, as matrices: all at once, or a block of users at a time in other processes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, exists, select, text, true

from cdlcca_store import codes
from cdlcca_store.database import Moment, schema
from cdlcca_store.database.base import read_in_parts
from cdlcca_store.domain import Domain
from cdlcca_store.domains import read_domains
from cdlcca_store.ratings.changes import Cursor, read_cursor
from cdlcca_store.ratings.rows import CODE, EVENT, TIME, USERS_PER_READ, VALUE, join_filled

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

    def condition(self) -> ColumnElement[bool]:
        """Returns what a query of the ratings table needs to stay in the range."""
        user = _ratings.c.user_id
        return (true() if self.first is None else user >= self.first) & (
            true() if self.stop is None else user < self.stop
        )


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
    """The ratings of one moment.

    Attributes:
        users: Everyone with a rating in one of the domains, sorted. Each matrix has a row for each.
        domains: The matrices, by the domain's name.
        cursor: That moment in the change feed.
    """

    users: list[str]
    domains: dict[str, DomainRatings]
    cursor: Cursor = ()


@dataclass(frozen=True)
class Frozen:
    """The ratings of one moment. It can be sent to other processes, which all read the same ratings."""

    moment: Moment

    def ranges(self, blocks: int) -> list[UserRange]:
        """Splits the users into at most `blocks` ranges with about equal numbers of ratings."""
        with self.moment.read() as connection:
            cuts = connection.scalars(_FIRST_USERS, {"blocks": blocks}).all()[1:]
        return [UserRange(*ends) for ends in pairwise([None, *cuts, None])]

    def read(self, users: UserRange, *, times: bool = True) -> Snapshot:
        """Returns the ratings of a range of `users`, with their times unless `times` is false."""
        with self.moment.read() as connection:
            return read_snapshot(connection, users, times=times)


def user_ranges(connection: Connection, domain_ids: Sequence[int], most: int) -> Iterator[UserRange]:
    """Yields ranges that cover every user in order, each with at `most` so many users of any one domain."""
    first = None
    while True:
        later = select(_ratings.c.user_id).where(UserRange(first).condition()).order_by(_ratings.c.user_id)
        ends = (
            connection.scalar(later.filter_by(domain_id=each).offset(most).limit(1)) for each in domain_ids
        )
        stop = min((end for end in ends if end is not None), default=None)
        yield UserRange(first, stop)
        if stop is None:
            return
        first = stop


def read_snapshot(connection: Connection, within: UserRange | Sequence[str], *, times: bool) -> Snapshot:
    """Reads every domain's ratings for some users.

    Args:
        connection: A read transaction.
        within: A range of users, or a sorted list of their ids.
        times: Whether to read the ratings' times too.

    Returns:
        The snapshot.
    """
    packed = [_read_packed(connection, domain, within, times) for domain in read_domains(connection).values()]
    users = sorted(dict.fromkeys(chain.from_iterable(sizes for sizes, _ in packed)))
    matrices = {}
    for sizes, ratings in packed:
        indptr = np.cumsum([0, *map(sizes.get, users, repeat(0))], dtype=np.int64)
        matrices[ratings.domain.name] = replace(ratings, indptr=indptr)
    return Snapshot(users, matrices, read_cursor(connection))


def _is_dated(connection: Connection, domain: Domain) -> bool:
    dated = exists().where(_ratings.c.domain_id == domain.id, _ratings.c.latest.is_not(None))
    return connection.execute(select(dated)).scalar_one()


def _read_packed(
    connection: Connection, domain: Domain, within: UserRange | Sequence[str], times: bool
) -> tuple[dict[str, int], DomainRatings]:
    """Each user's number of ratings, and the ratings in the same order, as yet with no `indptr`."""
    packed = {"item_codes": bytearray(), "item_values": bytearray()}
    if times and _is_dated(connection, domain):
        packed["item_times"] = bytearray()
    if domain.event_names:
        packed["item_events"] = bytearray()
    query = select(*_ratings.c[("user_id", "size", *packed)]).order_by(_ratings.c.user_id)
    query = query.where(_ratings.c.domain_id == domain.id, _ratings.c.size > 0)
    sizes: dict[str, int] = {}
    for condition in _conditions(within):
        for part in read_in_parts(connection, query.where(condition), USERS_PER_READ):
            users, counts, *columns = zip(*part, strict=True)
            sizes.update(zip(users, counts, strict=True))
            for (name, buffer), blobs in zip(packed.items(), columns, strict=True):
                is_events = name == "item_events"
                buffer += join_filled(blobs, counts, np.array(0, EVENT)) if is_events else b"".join(blobs)
    return sizes, DomainRatings(
        domain,
        np.empty(0, np.int64),
        np.frombuffer(packed["item_codes"], CODE),
        np.frombuffer(packed["item_values"], VALUE),
        codes.count_items(connection, domain.id),
        np.frombuffer(packed["item_times"], TIME) if "item_times" in packed else None,
        np.frombuffer(packed["item_events"], EVENT) if "item_events" in packed else None,
    )


def _conditions(within: UserRange | Sequence[str]) -> list[ColumnElement[bool]]:
    if isinstance(within, UserRange):
        return [within.condition()]
    starts = range(0, len(within), USERS_PER_READ)
    return [_ratings.c.user_id.in_(within[start : start + USERS_PER_READ]) for start in starts]
