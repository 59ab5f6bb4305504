"""The terms that start from a user's latest picks, in any domain.

They weigh a user's picks by their order and never by the clock, so a cached vector stays right.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cdlcca_models.data.history import History
from cdlcca_models.kernels.arrays import Codes, Positions, Vector
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.terms.term import Share, Term
from cdlcca_models.terms.trending import kinds
from cdlcca_models.users import EncodedUsers


@dataclass(frozen=True)
class _Recent(Term):
    """A sparse term with a feature for each entry of the user's history."""

    live = timed = True

    @abstractmethod
    def features(self, history: History, kinds: Positions) -> Rows:
        """The features of the users of a `history`, who are of these `kinds`, entry for entry."""

    def encode(self, users: EncodedUsers) -> Rows:
        """The features of the `users`."""
        assert users.history is not None
        return self.features(users.history, kinds(users))

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Each of the latest ratings adds its feature times its item's link."""
        assert user.history is not None
        features = self.encode(user)
        edges = np.cumsum([0, *(len(rows.items) for rows in user.ratings.values())])
        parts = np.zeros(edges[-1], np.float32)
        parts[user.history.origins] = features.values * np.pad(row, (0, 1)).take(features.items, mode="clip")
        return Share(0.0, dict(zip(user.ratings, np.split(parts, edges[1:-1]), strict=False)))


@dataclass(frozen=True)
class Copicks(_Recent):
    """What the people who share the user's items pick now.

    Column j of a history has two rows in the decoder: 2j for cold users, and 2j + 1 for warm ones.
    """

    kind = "copicks"

    def features(self, history: History, kinds: Positions) -> Rows:
        """Returns a feature for each entry of a `history`, in the column for its user's one of `kinds`.

        A feature is halved for every 16 places back. A domain's add up to more, the more of them there are.
        """
        rows = history.rows
        values = _by_recency(rows.indptr, rows.items, rows.values, history.places, history.domains, 16, 0.6)
        return Rows(rows.indptr, 2 * rows.items + kinds.astype(np.int32).repeat(rows.sizes), values)


@dataclass(frozen=True)
class NextPicks(_Recent):
    """What others picked just after the user's latest picks, or just before: the visit in progress.

    Attributes:
        weights: For cold users and for warm ones.
        visits_since: A user with a rating from this hour on is taken to be in the middle of a visit.
        idle: The factor for any other user.
    """

    kind = "next_picks"
    weights: Sequence[float] = (1.0, 1.0)
    visits_since: float = 0.0
    idle: float = 1.0

    def features(self, history: History, kinds: Positions) -> Rows:
        """Returns a feature for each entry of a `history`, times the weight of its user's one of `kinds`.

        A feature is halved for every 1.25 places back, across domains. A user's add up to about that weight.
        """
        rows, weights = history.rows, np.array(self.weights, np.float32)[kinds]
        values = _by_recency(rows.indptr, rows.items, rows.values, history.places, 1, 1.25, 1)
        return rows.with_values(values * weights.repeat(rows.sizes))

    def presence(self, latest: Vector) -> Vector:
        """Returns 1 for each user whose `latest` rating shows a visit in progress, and `idle` otherwise."""
        return np.where(latest >= self.visits_since, np.float32(1), np.float32(self.idle))

    def state(self) -> dict[str, Any]:
        """Returns the term's fields, for the model's files."""
        return {"weights": self.weights, "visits_since": self.visits_since, "idle": self.idle}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Returns the term whose `state()` this is."""
        return cls(**state)


@kernel
def _by_recency(
    indptr: Positions,
    columns: Codes,
    strengths: Vector,
    places: Vector,
    groups: int,
    half_life: float,
    power: float,
) -> Vector:
    """strength · recency / (Σ recency)^power, within each group of a user's entries: `columns % groups`."""
    values, starts, totals = np.empty_like(strengths), np.empty(groups), np.empty(groups)
    for user in range(len(indptr) - 1):
        totals.fill(0)
        for entry in range(indptr[user], indptr[user + 1]):
            group = columns[entry] % groups
            if totals[group] == 0:
                starts[group] = places[entry]
            recency = 2.0 ** ((starts[group] - places[entry]) / half_life)
            values[entry] = strengths[entry] * recency if recency > 0.01 else 0
            totals[group] += recency
        for group in range(groups):
            totals[group] **= -power
        for entry in range(indptr[user], indptr[user + 1]):
            values[entry] *= totals[columns[entry] % groups]
    return values
