"""A batch of new entries, and what can become of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from cdlcca_store.ratings import merge
from cdlcca_store.ratings.entries import Entries


class IgnoreReason(StrEnum):
    """Why a row was ignored."""

    DUPLICATE = "duplicate"
    SUPERSEDED = "superseded"
    ALREADY_RATED = "already_rated"
    DELETED = "deleted"
    ITEM_REMOVED = "item_removed"
    ZERO_WEIGHT = "zero_weight"
    EXPIRED = "expired"


@dataclass(frozen=True)
class Batch:
    """Some users' new entries.

    Attributes:
        users: The ids that the entries index.
        arrivals: The entries, in order of arrival. None has both a value and an event.
        best: What `merge.merged` makes of them alone, worked out before the database is locked.
    """

    users: Sequence[str]
    arrivals: Entries
    best: Entries

    @classmethod
    def of(cls, users: Sequence[str], arrivals: Entries) -> "Batch":
        """Returns a batch of the `arrivals`, with a row that has a value and an event parted in two."""
        if arrivals.events is not None and not np.isnan(arrivals.values).all():
            arrivals = arrivals.ratings() + arrivals.only_events()
        return cls(users, arrivals, merge.merged(arrivals[:0], arrivals))


@dataclass(frozen=True)
class BatchOutcome:
    """What became of a batch.

    Attributes:
        tally: The counts of its entries, but for the late ones.
        reasons: For a request, how many were ignored for each reason.
        late: The entries of visitors who have since been merged, as their accounts' and still to be admitted.
    """

    tally: merge.Tally
    reasons: Counter[IgnoreReason]
    late: Batch | None
