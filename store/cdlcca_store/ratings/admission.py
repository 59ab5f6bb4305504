"""Merges a batch of entries into one domain. Requests and imports both come through here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from cdlcca_store import codes, times
from cdlcca_store.database import Database
from cdlcca_store.domain import Domain
from cdlcca_store.ratings import clocks, deletions, merge, rows
from cdlcca_store.ratings.batch import Batch, BatchOutcome, IgnoreReason
from cdlcca_store.ratings.entries import Entries, locate


@dataclass(frozen=True)
class Admission:
    """The rules for one request's or import's rows in one domain.

    Attributes:
        database: The database.
        domain: The domain, on whose scale the values already are.
        origin: Where the rows come from.
        replacing: Whether they take the place of all that arrived before `origin` began.
        dry_run: Whether only to count, and write nothing.
    """

    database: Database
    domain: Domain
    origin: clocks.Provenance
    replacing: bool = False
    dry_run: bool = False

    def admit(self, connection: Connection, batch: Batch, *, is_late: bool = False) -> BatchOutcome:
        """Merges a batch with what is stored.

        Args:
            connection: A write that holds the locks of the batch's users.
            batch: The new entries.
            is_late: Whether they have been passed on from a visitor, and so are passed on no further.

        Returns:
            What became of them.
        """
        now = self.origin.began if self.origin.is_request else times.now()
        stored = rows.read_rows(self.database, connection, self.domain.id, batch.users)
        gone = deletions.read_deletions(self.database, connection, self.domain.id, batch.users)
        deleted = gone.keep_out(batch.arrivals, self.origin, now)
        if self.origin.is_request:
            deleted &= batch.arrivals.times != now  # "now" is after every deletion, whichever clock dated it
        if deleted.any():
            deleted[deleted] = ~_among(batch.arrivals[deleted], stored)
        late = _passed_on(batch.arrivals[deleted], gone.accounts) if gone.accounts and not is_late else None
        allowed, reasons = self._sift(connection, batch.arrivals, deleted, now)
        arrivals = batch.arrivals if allowed.all() else batch.arrivals[allowed]
        best = batch.best if allowed.all() else merge.merged(arrivals[:0], arrivals)
        after = self._merged(connection, batch.users, stored, best, now)
        tally, touched = merge.difference(stored, after, len(batch.users))
        passed_on = len(late.arrivals) if late else 0
        tally.ignored = len(batch.arrivals) - passed_on - tally.added - tally.changed
        reasons[IgnoreReason.DELETED] -= passed_on
        if self.origin.is_request and tally.ignored:
            reasons += _why_they_lost(arrivals.ratings(), after.ratings())
            reasons[IgnoreReason.DUPLICATE] = tally.ignored - reasons.total()
        if arrivals.arrivals is not None and arrivals.arrivals.max(initial=0) >= self.origin.began:
            touched = np.flatnonzero(np.bincount(arrivals.users))  # even a duplicate's arrival is kept
        if not self.dry_run:
            rows.write_rows(self.database, connection, self.domain.id, batch.users, after, touched)
        return BatchOutcome(tally, +reasons, late)

    def admit_late(self, connection: Connection, late: Batch) -> BatchOutcome:
        """Merges the `late` entries of an earlier outcome within `connection`, and returns their outcome.

        They are marked as newly arrived, so that the later steps of a replacing import keep them.
        """
        if self.replacing:
            arrived = np.full(len(late.arrivals), self.origin.began)
            late = Batch.of(late.users, replace(late.arrivals, arrivals=arrived))
        return replace(self, replacing=False).admit(connection, late, is_late=True)

    def _merged(
        self, connection: Connection, users: Sequence[str], stored: Entries, best: Entries, now: int
    ) -> Entries:
        kept = self._arrived_meanwhile(stored) if self.replacing else stored
        if kept.times.max(initial=now) > now:
            kept = self._without_overtaken(connection, users, kept, best.ratings(), now)
        return merge.merged(kept, best) if len(kept) and not kept.is_same(best) else best

    def _sift(
        self, connection: Connection, arrivals: Entries, deleted: NDArray[np.bool_], now: int
    ) -> tuple[NDArray[np.bool_], Counter[IgnoreReason]]:
        """Which arrivals may be merged at all, and why the others may not."""
        domain = self.domain
        faults = {IgnoreReason.DELETED: deleted}
        if removed := codes.find_removed(self.database, connection, domain.id, arrivals.items):
            faults[IgnoreReason.ITEM_REMOVED] = np.isin(arrivals.items, removed)
        if arrivals.events is not None:
            faults[IgnoreReason.ZERO_WEIGHT] = (domain.event_weights == 0)[arrivals.events]
            faults[IgnoreReason.EXPIRED] = expired(arrivals, domain, now)
        allowed, reasons = np.ones(len(arrivals), bool), Counter[IgnoreReason]()
        for reason, at_fault in faults.items():
            reasons[reason] = int(np.count_nonzero(allowed & at_fault))
            allowed &= ~at_fault
        return allowed, reasons

    def _arrived_meanwhile(self, stored: Entries) -> Entries:
        """What people rate while an import runs is no part of what it replaces, but must fit a new scale."""
        kept, scale = stored[stored.arrival_times() >= self.origin.began], self.domain.scale
        low, high = (scale.low, scale.high) if scale else (np.nan, np.nan)
        return replace(kept, values=kept.values.clip(low, high))

    def _without_overtaken(
        self, connection: Connection, users: Sequence[str], stored: Entries, new: Entries, now: int
    ) -> Entries:
        """Deletes the ratings that are dated ahead of the clock and that a `new` one corrects."""
        ahead = np.flatnonzero((stored.times > now) & (stored.event_codes() == 0))
        found, places = locate(stored[ahead], new)
        old, new = stored[ahead[found]], new[places]
        lost = clocks.overtakes(new.times, old.times, old.arrival_times(), now)
        lost &= np.isnan(old.values) | ~np.isnan(new.values)
        if lost.any() and not self.dry_run:
            names = codes.find_names(self.database, connection, self.domain.id, old.items[lost].tolist())
            columns = (each[lost].tolist() for each in (old.users, old.items, old.times, new.times))
            gone = [
                (users[user], names[item], 0, until, made)
                for user, item, until, made in zip(*columns, strict=True)
            ]
            deletions.remember_ratings(self.database, connection, self.domain.id, gone)
        return stored[np.delete(np.arange(len(stored)), ahead[found][lost])]


def expired(entries: Entries, domain: Domain, now: int) -> NDArray[np.bool_]:
    """Returns a mask that says which `entries` are dated events that are older than their `domain` keeps."""
    if domain.keep_days is None:
        return np.zeros(len(entries), bool)
    is_old = (entries.times < now - int(domain.keep_days * times.DAY)) & (entries.times > times.UNDATED)
    return is_old & (entries.event_codes() > 0)


def _passed_on(deleted: Entries, accounts: dict[int, str]) -> Batch | None:
    """Those of the `deleted` entries whose users were merged into `accounts`, as the accounts' own."""
    late = deleted[np.isin(deleted.users, list(accounts))]
    if not len(late):
        return None
    place_of = {account: place for place, account in enumerate(sorted(set(accounts.values())))}
    owners = np.zeros(max(accounts) + 1, np.int32)
    owners[list(accounts)] = [place_of[account] for account in accounts.values()]
    return Batch.of(list(place_of), replace(late, users=owners[late.users]))


def _among(wanted: Entries, stored: Entries) -> NDArray[np.bool_]:
    """Which of `wanted` are stored, and so have outlived every deletion already."""

    def identities(entries: Entries) -> list[tuple[int, int, int]]:
        return list(
            zip(entries.keys().tolist(), entries.times.tolist(), entries.event_codes().tolist(), strict=True)
        )

    known = set(identities(stored[locate(stored, merge.winners(wanted))[0]]))
    return np.array([each in known for each in identities(wanted)] if known else [False] * len(wanted), bool)


def _why_they_lost(arrivals: Entries, after: Entries) -> Counter[IgnoreReason]:
    winners = after[locate(arrivals, after)[1]]
    unrated = np.isnan(arrivals.values) & ~np.isnan(winners.values)
    superseded = ~arrivals.equals(winners) & ~unrated
    return Counter(
        {IgnoreReason.ALREADY_RATED: int(unrated.sum()), IgnoreReason.SUPERSEDED: int(superseded.sum())}
    )
