"""Ratings a whole domain at a time: for training and for exports."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from cdlcca_store import codes
from cdlcca_store.domains import IMPORT_LOCK, Domain
from cdlcca_store.ratings import rows
from cdlcca_store.ratings.live import LiveRatings
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.ratings.snapshot import USERS_PER_READ, Frozen, Snapshot, UserRange, read_snapshot


@dataclass(frozen=True)
class Scan:
    items: list[str]
    """Names, at the index of their codes."""
    size: int
    runs: Iterator[tuple[list[str], Entries]]
    """Users in sorted order, some at a time, with the entries that index them."""


class Ratings(LiveRatings):
    def snapshot(self, *, times: bool = True, on_wait: Callable[[], None] | None = None) -> Snapshot:
        """Every domain as of one moment, perhaps without `times`. Calls `on_wait` if it must wait."""
        database = self._database
        with database.hold(IMPORT_LOCK, shared=True, on_wait=on_wait), database.read() as connection:
            return read_snapshot(connection, UserRange(), times=times)

    @contextmanager
    def freeze(self, *, on_wait: Callable[[], None] | None = None) -> Iterator[Frozen]:
        """As `snapshot`, for other processes to read. Writes and imports go on meanwhile."""
        with ExitStack() as stack:
            with self._database.hold(IMPORT_LOCK, shared=True, on_wait=on_wait):
                moment = stack.enter_context(self._database.freeze())
            yield Frozen(moment)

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
            parts = (users[start : start + USERS_PER_READ] for start in range(0, len(users), USERS_PER_READ))
            runs = (
                (part, rows.read_rows(self._database, connection, domain.id, part).live) for part in parts
            )
            yield Scan(codes.all_names(connection, domain.id), sum(sizes.values()), runs)
