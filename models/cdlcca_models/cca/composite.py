"""The paper's equation 4."""

from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import NO_ITEM, Codes, Matrix, Vector
from cdlcca_models.kernels.linalg import take_rows
from cdlcca_models.kernels.rows import Rows, recode


@dataclass(frozen=True)
class Encoder:
    """The left half of equation 4, X · M·Wx: from a user's ratings to their canonical variates."""

    weighting: Weighting
    weights: Matrix  # M·Wx: source items × k
    centre: Vector  # the mean row · weights, so that X is centred and still sparse
    rows: Codes | None = None  # each item's row of `weights`, where unrated items have none

    @property
    def components(self) -> int:
        """The number of canonical variates, k."""
        return len(self.centre)

    def encode(self, ratings: Rows) -> Matrix:
        """Returns the canonical variates of users with these `ratings`, as users × k."""
        return self.project(self.weighting.entries(ratings))

    def project(self, entries: Rows) -> Matrix:
        """Returns the canonical variates of users whose ratings are weighted already, as `entries`."""
        coded = entries if self.rows is None else entries.recoded(self.rows)
        return coded.matmul(self.weights, less=self.centre)

    def weights_of(self, items: Codes) -> Matrix:
        """Returns the row of weights of each of the `items`, with zeros for an item that
        the encoder lacks.
        """
        rows = items if self.rows is None else recode(items, self.rows)
        return take_rows(self.weights, np.where(rows < len(self.weights), rows, NO_ITEM))

    def widened(self, rows: Codes) -> "Encoder":
        """Returns the same encoder for a larger catalogue, in which item i is its `rows[i]`, or NO_ITEM."""
        weighting = replace(self.weighting, item_weights=take_rows(self.weighting.item_weights, rows))
        return Encoder(weighting, self.weights, self.centre, rows)


@dataclass(frozen=True)
class CompositeMap:
    """Ŷ = X · M·Wx · P·Wy⁻¹·N⁻¹, as two thin factors: their product would be source × target items."""

    encoder: Encoder
    decoder: Matrix  # (P·Wy⁻¹·N⁻¹)ᵀ: target items × k
