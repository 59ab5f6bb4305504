"""Trending: a forecast of each item's picks, whoever the user is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cdlcca_models.kernels.arrays import Matrix, Positions, Vector
from cdlcca_models.terms.term import Share, Term
from cdlcca_models.users import EncodedUsers


@dataclass(frozen=True)
class Trending(Term):
    """An item's row is its forecast for cold users and its forecast for warm ones.

    Attributes:
        as_of: The time of the latest pick in the forecast, in microseconds.
    """

    kind = "trending"
    live = timed = True
    as_of: int | None = None

    def encode(self, users: EncodedUsers) -> Matrix:
        """Returns, for each of the `users`, a 1 in the column of their kind."""
        return np.eye(2, dtype=np.float32)[kinds(users)]

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Returns the forecast in `row` for the `user`'s kind, all of it as baseline."""
        return Share(float(row[kinds(user)[0]]), {})

    def state(self) -> dict[str, Any]:
        """Returns the term's time, for the model's files."""
        return {"as_of": self.as_of}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Returns the term whose `state()` this is."""
        return cls(as_of=state["as_of"])


def kinds(users: EncodedUsers) -> Positions:
    """Returns 0 for each of the `users` who is cold, and 1 for each who has a rating in the target."""
    own = users.ratings.get([*users.encoders][-1])
    return np.zeros(len(users), np.int64) if own is None else np.minimum(own.sizes, 1)
