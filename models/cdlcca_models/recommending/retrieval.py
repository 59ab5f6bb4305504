"""Finds each user's best items, exactly, and as many of them as the later stages turn out to read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodeTable, Mask, Matrix, Vector
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.model import Model
from cdlcca_models.users import UserVectors

Candidate = tuple[int, float]
"""An item's code and its score, which is NaN for an item that the model lacks."""

UserFilter = Callable[[UserVectors, CodeTable], Mask]
"""Says which items pass in a table that has a row for each of the users."""

_LARGEST_SCAN = 4096
_FILTER_ALL_AFTER = 256  # Scanning this deep costs far less than putting every item to a user's filter.
_READ_AHEAD = 16
_MOST_SLACK = 5.0
_SLACK_UP, _SLACK_DOWN = 0.1, 0.005  # These balance where one stream in twenty scans again.


@dataclass(slots=True)
class Candidates:
    """One user's items, best first. More are retrieved when they are read.

    Attributes:
        items: Those retrieved so far.
        scores: Their scores.
        further: Gives the next items and their scores, some at a time.
    """

    items: Codes
    scores: Vector
    further: Iterator[tuple[Codes, Vector]]

    def head(self, count: int) -> tuple[Codes, Vector]:
        """Returns the first `count` items and their scores, or all if there are fewer."""
        while len(self.items) < count and self._retrieve():
            pass
        return self.items[:count], self.scores[:count]

    def after(self, count: int) -> Iterator[Candidate]:
        """Yields all but the first `count`, one at a time."""
        while count < len(self.items) or self._retrieve():
            some = slice(count, max(count, min(count + _READ_AHEAD, len(self.items))))
            yield from zip(self.items[some].tolist(), self.scores[some].tolist(), strict=True)
            count = some.stop

    def _retrieve(self) -> bool:
        if more := next(self.further, None):
            self.items, self.scores = np.append(self.items, more[0]), np.append(self.scores, more[1])
        return more is not None


@dataclass
class ScanDepth:
    """Learns how far past a page to scan. A deeper scan costs every user a little, and a second much.

    It changes only the time that a list takes, so threads may share it without a lock.

    Attributes:
        slack: The share of a page to retrieve beyond it.
    """

    slack: float = 0.3

    def for_page(self, length: int, users: int) -> int:
        """Returns the depth for a page that ends after `length` items, which that many
        `users` are about to read.
        """
        slack = min(max(self.slack, 0), _MOST_SLACK)
        self.slack = slack - users * _SLACK_DOWN
        return length + 1 + int(length * slack)

    def fell_short(self) -> None:
        """Notes that a stream had to scan again."""
        self.slack += _SLACK_UP


@dataclass(frozen=True)
class Retriever:
    """The model's items in order of score, and after them the described items that it lacks.

    Attributes:
        model: The scorer.
        unscored: The described items that it lacks, in order of code.
    """

    model: Model
    unscored: Codes

    def top(self, users: UserVectors, depth: int, allowed: Mask) -> tuple[CodeTable, Matrix]:
        """Returns the first `depth` of the `allowed` items for each of the `users`, and their scores."""
        items, scores = self.model.top(users, depth, allowed[: self.model.size])
        for row in np.flatnonzero(items[:, -1] < 0).tolist() if len(self.unscored) else ():
            unseen = self.unscored[allowed[self.unscored] & ~np.isin(self.unscored, _row(users.seen, row))]
            places = np.flatnonzero(items[row] < 0)[: len(unseen)]
            items[row, places], scores[row, places] = unseen[: len(places)], np.nan
        return items, scores

    def streams(
        self,
        users: UserVectors,
        depth: int,
        allowed: Mask,
        user_filter: UserFilter | None,
        barred: Callable[[], Iterator[Codes]],
        on_rescan: Callable[[], None],
    ) -> Iterator[Candidates]:
        """Gives each user's candidates, best first, with no end but the catalogue's.

        One scan finds the first `depth` for all the users. A stream that is read further scans again for its
        own user, among only those items that can still be listed, so that even a strict rule takes few scans.

        Args:
            users: Whom to list for.
            depth: How many candidates most streams will be read for.
            allowed: The items that pass the filters that all the users share.
            user_filter: A filter that differs between users.
            barred: Gives the items that the reader of the current stream would turn away by now.
            on_rescan: Is called for each stream that is read further.

        Yields:
            A stream for each user.
        """
        items, scores = self.top(users, depth, allowed)
        kept = (items >= 0) & user_filter(users, items) if user_filter else items >= 0

        def further(row: int) -> Iterator[tuple[Codes, Vector]]:
            if items[row, -1] < 0:
                return
            on_rescan()
            user, left, found, unapplied = users.take([row]), allowed.copy(), items[row], user_filter
            while found[-1] >= 0:
                for codes in (found, *barred()):
                    left[codes] = False
                if unapplied and len(found) >= _FILTER_ALL_AFTER:
                    codes = np.flatnonzero(left).astype(np.int32)
                    left[codes], unapplied, length = unapplied(user, codes[np.newaxis])[0], None, depth
                else:
                    length = _FILTER_ALL_AFTER if unapplied else min(2 * len(found), _LARGEST_SCAN)
                (found,), (values,) = self.top(user, length, left)
                passes = (found >= 0) & unapplied(user, found[np.newaxis])[0] if unapplied else found >= 0
                yield found[passes], values[passes]

        for row, passes in enumerate(kept):
            yield Candidates(items[row][passes], scores[row][passes], further(row))


def _row(rows: Rows, row: int) -> Codes:
    return rows.items[rows.indptr[row] : rows.indptr[row + 1]]
