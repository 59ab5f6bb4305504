"""The paper's equation 4."""

from dataclasses import dataclass

from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Matrix, Vector
from cdlcca_models.kernels.rows import Rows


@dataclass(frozen=True)
class Encoder:
    """The left half of equation 4, X · M·Wx: from a user's ratings to their canonical variates."""

    view: Weighting
    weights: Matrix  # M·Wx: source items × k
    centre: Vector  # the mean row · weights, so that X is centred and still sparse

    @property
    def components(self) -> int:
        return len(self.centre)

    def encode(self, ratings: Rows) -> Matrix:
        return self.project(self.view.entries(ratings))

    def project(self, entries: Rows) -> Matrix:
        """For ratings that the view has weighed already."""
        vectors = entries.times(self.weights)
        vectors -= self.centre
        return vectors


@dataclass(frozen=True)
class CompositeMap:
    """Ŷ = X · M·Wx · P·Wy⁻¹·N⁻¹, as two thin factors: their product would be source × target items."""

    encoder: Encoder
    decoder: Matrix  # (P·Wy⁻¹·N⁻¹)ᵀ: target items × k
