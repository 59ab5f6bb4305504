"""Ratings many users at a time: for training, refreshes and exports."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from cdlcca_store import codes, times
from cdlcca_store.database import schema
from cdlcca_store.domain import Domain
from cdlcca_store.domains import pick, read_domains
from cdlcca_store.ratings import rows
from cdlcca_store.ratings.admission import expired
from cdlcca_store.ratings.changes import Changes, Cursor, count_changes, read_changes, read_cursor
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.ratings.removal import remove_entries
from cdlcca_store.ratings.snapshot import Frozen, Snapshot, UserRange, read_snapshot, user_ranges
from cdlcca_store.ratings.writing import WritableRatings
from cdlcca_store.recovery import whole_domains, whole_read

_ENTRIES_PER_RUN = 250_000
_ratings = schema.ratings


@dataclass(frozen=True)
class Scan:
    """One domain as of one moment.

    Attributes:
        domain: The domain as it stood then.
        items: Names, at the index of their codes.
        size: At most how many entries there are.
        runs: Users in sorted order, some at a time, with the entries that index them.
    """

    domain: Domain
    items: list[str]
    size: int
    runs: Iterator[tuple[list[str], Entries]]


class Ratings(WritableRatings):
    """Every read and write of ratings but an import."""

    def snapshot(self, *, times: bool = True, on_wait: Callable[[], None] | None = None) -> Snapshot:
        """Returns every domain's ratings as of one moment.

        Args:
            times: Whether to read the ratings' times too.
            on_wait: Called first if it must wait for an import.
        """
        with whole_domains(self._database, on_wait), self._database.read() as connection:
            return read_snapshot(connection, UserRange(), times=times)

    def snapshot_in_parts(self, users: int, *, times: bool = True) -> Generator[tuple[Snapshot, float]]:
        """Yields what `snapshot` returns, a range of users at a time, all as of one moment.

        Args:
            users: The most users of any one domain that a part has.
            times: Whether to read the ratings' times too.

        Yields:
            Each part in order of user, with the share of the ratings that came before it.
        """
        with ExitStack() as stack:
            with whole_domains(self._database):
                connection = stack.enter_context(self._database.read())
                domains = [domain.id for domain in read_domains(connection).values()]
            done, total = 0, sum(rows.count_entries(connection, domain) for domain in domains)
            for within in user_ranges(connection, domains, users):
                part = read_snapshot(connection, within, times=times)
                yield part, done / max(total, 1)
                done += sum(len(each.items) for each in part.domains.values())

    @contextmanager
    def freeze(self, *, on_wait: Callable[[], None] | None = None) -> Iterator[Frozen]:
        """Keeps the present ratings readable by other processes, while writes and imports go on.

        It calls `on_wait` first if it must wait for an import.
        """
        with ExitStack() as stack:
            with whole_domains(self._database, on_wait):
                moment = stack.enter_context(self._database.freeze())
            yield Frozen(moment)

    def snapshot_of(self, users: Iterable[str], *, times: bool = True) -> Snapshot:
        """Returns a snapshot of those `users` who have a rating, with `times` if asked. It never waits."""
        with self._database.read() as connection:
            return read_snapshot(connection, sorted(set(users)), times=times)

    def cursor(self) -> Cursor:
        """Returns the present moment in the change feed."""
        with self._database.read() as connection:
            return read_cursor(connection)

    def changes(self, since: Sequence[int]) -> Changes:
        """Returns the users whose ratings have changed after the cursor `since`.

        Its cost follows their number.
        """
        with self._database.read() as connection:
            return read_changes(connection, since)

    def count_changes(self, since: Sequence[int]) -> dict[str, int]:
        """By domain, how many users' ratings have changed after the cursor `since`."""
        with self._database.read() as connection:
            return count_changes(connection, since)

    def latest_users(
        self, domain: Domain, since: int = times.UNDATED, count: int | None = None
    ) -> dict[str, int]:
        """Finds the users with a domain's latest ratings. It reads an index of its users, and no ratings.

        Args:
            domain: The domain.
            since: The earliest time of interest, in microseconds.
            count: At most how many users to return.

        Returns:
            The time of each user's latest rating there, the latest first.
        """
        query = select(*_ratings.c["user_id", "latest"]).filter_by(domain_id=domain.id)
        query = query.where(_ratings.c.latest >= since).order_by(_ratings.c.latest.desc()).limit(count)
        with self._database.read() as connection:
            return dict(connection.execute(query).all())

    def users(self, domain: Domain) -> list[str]:
        """Returns everyone with a rating in the domain, sorted."""
        with self._database.read() as connection:
            return list(rows.read_sizes(connection, domain.id))

    def count_known(self, users: Sequence[str], domain: Domain | None = None) -> int:
        """Returns how many of the users have a rating in the domain, or in any."""
        counted, within = ("*", f"AND domain_id = {domain.id:d}") if domain else ("DISTINCT user_id", "")
        sql = f"SELECT count({counted}) FROM ratings WHERE size > 0 {within} AND user_id"
        with self._database.read() as connection:
            return int(self._database.fetch_in(connection, sql, users)[0][0])

    def purge_items(self, domain: Domain, item_codes: Sequence[int]) -> int:
        """Takes removed items out of every user's row in a domain, and counts the entries that went."""
        return remove_entries(self._database, domain.id, lambda entries: np.isin(entries.items, item_codes))

    @contextmanager
    def scan(self, domain: Domain) -> Iterator[Scan]:
        """Opens the whole `domain` as of one moment, to be read a part at a time.

        It waits for a replacing import.
        """
        with whole_read(self._database) as connection:
            domain, now = pick(read_domains(connection), domain.name), times.now()
            items, size = codes.all_names(connection, domain.id), rows.count_entries(connection, domain.id)
            with closing(rows.read_all_rows(connection, domain.id, _ENTRIES_PER_RUN)) as stored:
                runs = (
                    (users, entries[~expired(entries, domain, now)] if domain.keep_days else entries)
                    for users, entries in stored
                )
                yield Scan(domain, items, size, runs)
