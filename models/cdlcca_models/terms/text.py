"""Text likeness: items that read like those which the user has, in any domain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Self

import numpy as np

from cdlcca_models.data.history import strengths_of
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.kernels.products import add
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.terms.term import Share, Term
from cdlcca_models.terms.trending import kinds
from cdlcca_models.users import EncodedUsers


@dataclass(frozen=True)
class TextLikeness(Term):
    """Each of the user's items adds its entry times its links to the items whose text is closest.

    Item i of the model's domain number d has row i · domains + d of the decoder, however many items come.
    Items that are too rare for an encoder count too, since a link shows nothing of anyone's ratings.

    Attributes:
        weightings: By domain, what makes entries of ratings. Each has one item weight, for all items.
        weights: By domain, how much it counts for a cold user and for a warm one.
    """

    kind = "text"
    weightings: Mapping[str, Weighting] = field(kw_only=True)
    weights: Mapping[str, Vector] = field(kw_only=True)

    def encode(self, users: EncodedUsers) -> Rows:
        """Returns the entries of the `users` in every domain."""
        parts = self._entries(users).values()
        return reduce(add, parts) if parts else Rows.empty(len(users))

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Splits the `user`'s score: each rating adds its entry times its item's link in `row`."""
        links = np.append(row, np.float32(0))
        parts = self._entries(user).items()
        return Share(0.0, {name: each.values * links.take(each.items, mode="clip") for name, each in parts})

    def state(self) -> dict[str, Any]:
        """Returns the term's fields, for the model's files."""
        return {"weightings": self.weightings, "weights": self.weights}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Returns the term whose `state()` this is."""
        return cls(**state)

    def _entries(self, users: EncodedUsers) -> dict[str, Rows]:
        found, warm = {}, kinds(users)
        for number, (domain, weighting) in enumerate(self.weightings.items()):
            if (rows := users.ratings.get(domain)) is not None:
                entries = strengths_of(rows, weighting) * self.weights[domain][warm].repeat(rows.sizes)
                found[domain] = Rows(rows.indptr, rows.items * len(self.weightings) + number, entries)
        return found
