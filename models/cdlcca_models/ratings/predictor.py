"""Predicted ratings: how much a user would like an item, which is not the same as how likely they pick it.

rating = mean + spread · tastes · loadings, clipped to the scale. A user's tastes have one
part from each source, and one fitted on the spot to what those leave of their ratings in the target.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cdlcca_models.blend import Blend
from cdlcca_models.cca.composite import Encoder
from cdlcca_models.data.bias import BiasModel
from cdlcca_models.kernels.arrays import CodeTable, Matrix, Vector
from cdlcca_models.kernels.pairs import dense_at, dense_on
from cdlcca_models.kernels.regression import regress
from cdlcca_models.kernels.rows import Rows


@dataclass(frozen=True)
class TasteMap:
    """What one source says of a user's ratings in the target."""

    offsets: BiasModel  # the source's
    encoder: Encoder  # CD-LCCA on the residuals of both domains
    interests: int  # how many of the interest map's variates count too

    @property
    def width(self) -> int:
        return 2 + self.encoder.components + self.interests

    def features(self, ratings: Rows, interests: Matrix) -> Matrix:
        offsets, residuals = self.offsets.split(ratings)
        return self.arrange(offsets, self.encoder.encode(residuals), interests)

    def arrange(self, offsets: Vector, tastes: Matrix, interests: Matrix) -> Matrix:
        """A constant, the user's offset in the source, the taste variates and the first interest variates."""
        ones = np.ones((len(offsets), 1), np.float32)
        return np.concatenate([ones, offsets[:, None], tastes, interests[:, : self.interests]], axis=1)


@dataclass(frozen=True)
class RatingPredictor:
    low: float
    high: float
    offsets: BiasModel  # the target's
    maps: dict[str, TasteMap]
    blend: Blend
    loadings: Matrix  # target items × every source's features
    own_loadings: Matrix  # target items × (1, the item's offset, factors)
    own_ridges: Vector  # one for each of those three
    typical: Vector  # both loadings, of the average rating's item

    def features(
        self, ratings: Mapping[str, Rows], interests: Mapping[str, Matrix], counts: Matrix
    ) -> Matrix:
        """Every source's features, weighted, side by side."""
        features = np.zeros((len(counts), self.loadings.shape[1]), np.float32)
        start = 0
        for (source, taste), weights in zip(self.maps.items(), self.blend.weights(counts).T, strict=True):
            if weights.any():
                found = taste.features(ratings[source], interests[source])
                features[:, start : start + taste.width] = found * weights[:, None]
            start += taste.width
        return features

    def tastes(self, features: Matrix, own: Rows) -> Matrix:
        """From the sources' features and the user's ratings in the target."""
        tastes = np.zeros((len(features), len(self.typical)), np.float32)
        tastes[:, : features.shape[1]] = features
        if len(own.items):
            offsets, rest = self.offsets.split(own)
            rest.values[:] += offsets[rest.owners] - dense_on(features, self.loadings, rest)
            ridges = self.own_ridges.repeat([1, 1, self.own_loadings.shape[1] - 2])
            tastes[:, features.shape[1] :] = regress(rest, self.own_loadings, ridges)
        tastes[:, features.shape[1] + 1] += 1  # the item's offset counts once, and then as the user has it
        return tastes

    def predict_at(self, tastes: Matrix, items: CodeTable) -> Matrix:
        """The same number of items for each user."""
        cross, own = self._parts(tastes)
        return self._on_scale(dense_at(cross, self.loadings, items) + dense_at(own, self.own_loadings, items))

    def predict_on(self, tastes: Matrix, pattern: Rows) -> Vector:
        cross, own = self._parts(tastes)
        return self._on_scale(
            dense_on(cross, self.loadings, pattern) + dense_on(own, self.own_loadings, pattern)
        )

    def averages(self, tastes: Matrix, own: Rows) -> Vector:
        """Each user's mean rating in the target, or its prediction for those who have none."""
        averages = self._on_scale((tastes * self.typical).sum(1))
        if len(own.items):
            rated = own.rated()
            sums, counts = np.bincount(rated.owners, rated.values, len(own)), rated.sizes
            averages[counts > 0] = sums[counts > 0] / counts[counts > 0]
        return averages

    def _parts(self, tastes: Matrix) -> tuple[Matrix, Matrix]:
        return tastes[:, : self.loadings.shape[1]], tastes[:, self.loadings.shape[1] :]

    def _on_scale(self, standard: Matrix) -> Matrix:
        return np.minimum(np.maximum(self.offsets.mean + self.offsets.spread * standard, self.low), self.high)
