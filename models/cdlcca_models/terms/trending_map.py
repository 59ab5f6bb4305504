"""A CCA map for what is picked now: the fit says who picks an item, and the forecast says how often."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cdlcca_models.kernels.arrays import Matrix, Vector
from cdlcca_models.terms.cca_map import CcaMap
from cdlcca_models.terms.term import Share, Term
from cdlcca_models.terms.trending import kinds
from cdlcca_models.users import EncodedUsers


@dataclass(frozen=True)
class TrendingMap(Term):
    """An item's row is its row in the domain's map, times its forecast over its all-time popularity.

    Attributes:
        weights: For cold users and for warm ones.
    """

    kind = "trending_map"
    live = timed = True
    domain: str = field()
    weights: Sequence[float] = (1.0, 1.0)

    def encode(self, users: EncodedUsers) -> Matrix:
        """Returns the variates of the `users` in this domain, times the weight of their kind."""
        return users.variates[self.domain] * self._weights(users)[:, None]

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Splits the score among the `user`'s ratings as the domain's CCA map does, for this `row`."""
        return CcaMap(self.domain).explain(user, row * self._weights(user))

    def state(self) -> dict[str, Any]:
        """Returns the term's fields, for the model's files."""
        return {"domain": self.domain, "weights": self.weights}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Returns the term whose `state()` this is."""
        return cls(**state)

    def _weights(self, users: EncodedUsers) -> Vector:
        return np.array(self.weights, np.float32)[kinds(users)]
