"""Predicted ratings: how much a user would like an item, which is not the same as how likely they pick it.

rating = mean + spread · user's features · loadings, clipped to the scale. A user's features have one
part from each source, and one fitted on the spot to what those leave of their ratings in the target.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models.cca.composite import Encoder
from cdlcca_models.data.bias import BiasModel
from cdlcca_models.domain_weights import DomainWeights
from cdlcca_models.kernels.arrays import Codes, CodeTable, Mask, Matrix, Vector
from cdlcca_models.kernels.linalg import take_rows
from cdlcca_models.kernels.pairs import dense_at, dense_on
from cdlcca_models.kernels.regression import regress
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.users import EncodedUsers


@dataclass(frozen=True)
class TasteMap:
    """What one source says of a user's ratings in the target."""

    biases: BiasModel  # the source's
    encoder: Encoder  # CD-LCCA on the residuals of both domains
    interests: int  # how many of the interest map's variates count too

    @property
    def width(self) -> int:
        """The number of features that `features` gives each user."""
        return 2 + self.encoder.components + self.interests

    def features(self, ratings: Rows, interests: Matrix) -> Matrix:
        """Returns users' features, from their `ratings` in the source and its map's `interests` variates."""
        biases, residuals = self.biases.split(ratings)
        return self.arrange(biases, self.encoder.encode(residuals), interests)

    def arrange(self, biases: Vector, tastes: Matrix, interests: Matrix) -> Matrix:
        """Returns users' features side by side: a constant, `biases`, `tastes` and the first `interests`."""
        ones = np.ones((len(biases), 1), np.float32)
        return np.concatenate([ones, biases[:, None], tastes, interests[:, : self.interests]], axis=1)


@dataclass(frozen=True)
class RatingPredictor:
    """Predicts ratings in the target.

    rating = mean + spread · (user's features · item's loadings), clipped to the scale from `low` to `high`.
    """

    low: float
    high: float
    biases: BiasModel  # the target's
    maps: dict[str, TasteMap]
    blend: DomainWeights
    loadings: Matrix  # target items × every source's features
    own_loadings: Matrix  # target items × (1, the item's bias, factors)
    own_ridges: Vector  # one for each of those three
    typical: Vector  # both loadings, of the average rating's item

    def source_features(self, users: EncodedUsers) -> Matrix:
        """Returns every source's features of the `users`, weighted, side by side."""
        features, start = np.zeros((len(users), self.loadings.shape[1]), np.float32), 0
        for (source, taste), weights in zip(
            self.maps.items(), self.blend.weights(users.counts[:, :-1]).T, strict=True
        ):
            if weights.any():
                found = taste.features(users.ratings[source], users.variates[source])
                features[:, start : start + taste.width] = found * weights[:, None]
            start += taste.width
        return features

    def user_features(self, features: Matrix, own: Rows) -> Matrix:
        """Returns users' whole features: the sources' `features`, and a fit to their `own` ratings."""
        user_features = np.zeros((len(features), len(self.typical)), np.float32)
        user_features[:, : features.shape[1]] = features
        if len(own.items):
            biases, rest = self.biases.split(own)
            rest.values[:] += biases[rest.owners] - dense_on(features, self.loadings, rest)
            ridges = self.own_ridges.repeat([1, 1, self.own_loadings.shape[1] - 2])
            user_features[:, features.shape[1] :] = regress(rest, self.own_loadings, ridges)
        # The item's bias counts once for everyone, and the fit adds how far this user follows it.
        user_features[:, features.shape[1] + 1] += 1
        return user_features

    def predict_at(self, user_features: Matrix, items: CodeTable) -> Matrix:
        """Returns the predicted ratings of `items`, which has a row for each row of `user_features`."""
        cross, own = self._parts(user_features)
        return self._on_scale(dense_at(cross, self.loadings, items) + dense_at(own, self.own_loadings, items))

    def predict_on(self, user_features: Matrix, pattern: Rows) -> Vector:
        """Returns a predicted rating for each entry of `pattern`, whose rows have these `user_features`."""
        cross, own = self._parts(user_features)
        return self._on_scale(
            dense_on(cross, self.loadings, pattern) + dense_on(own, self.own_loadings, pattern)
        )

    def averages(self, user_features: Matrix, own: Rows) -> Vector:
        """Returns each user's mean rating in the target, or its prediction for those who have none."""
        averages = self._on_scale((user_features * self.typical).sum(1))
        if len(own.items):
            rated = own.rated()
            raters = np.flatnonzero(counts := rated.sizes)
            sums = np.add.reduceat(rated.values[: rated.indptr[-1]], rated.indptr[raters], dtype=float)
            averages[raters] = sums / counts[raters]
        return averages

    def widened(self, rows: Mapping[str, Codes], target: str) -> "RatingPredictor":
        """Returns the same predictor for larger catalogues.

        `rows` has each item's present code, by domain.
        """
        maps = {
            name: TasteMap(each.biases.widened(rows[name]), each.encoder.widened(rows[name]), each.interests)
            for name, each in self.maps.items()
        }
        loadings, own = (take_rows(each, rows[target]) for each in (self.loadings, self.own_loadings))
        biases = self.biases.widened(rows[target])
        return replace(self, biases=biases, maps=maps, loadings=loadings, own_loadings=own)

    def has(self, items: CodeTable) -> Mask:
        """Returns a mask that says which of the `items` somebody had when the predictor was fitted."""
        biases = self.biases.items
        return (items >= 0) & (items < len(biases)) & ~np.isnan(biases.take(items, mode="clip"))

    def _parts(self, user_features: Matrix) -> tuple[Matrix, Matrix]:
        return user_features[:, : self.loadings.shape[1]], user_features[:, self.loadings.shape[1] :]

    def _on_scale(self, standard: Matrix) -> Matrix:
        return np.minimum(np.maximum(self.biases.mean + self.biases.spread * standard, self.low), self.high)
