"""The taste maps: how far above or below the baseline a user would rate each target item."""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from cdlcca_models.cca import schedule
from cdlcca_models.cca.composite import Encoder
from cdlcca_models.cca.lcca import Canonical
from cdlcca_models.cca.operand import Centred
from cdlcca_models.data.bias import BiasModel
from cdlcca_models.data.domain import DomainData, shared_users, widely_rated
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Doubles, Mask, Matrix, Positions, Vector
from cdlcca_models.kernels.blocks import Blocks
from cdlcca_models.kernels.columns import transposed
from cdlcca_models.kernels.regression import normal_equations
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.ratings.factors import fit_factors
from cdlcca_models.ratings.pooling import item_directions, item_traits, pooled_loadings
from cdlcca_models.ratings.predictor import TasteMap
from cdlcca_models.settings import FitSettings

_PADDING = 10.0  # keeps a few residuals from looking as sure as many
_BIAS_RIDGE = 150.0
# An item's bias has counted its fans' liking, and their features count it again. The constant undoes that.
_CONSTANT_SHARE = 0.05  # of the ridge on the other loadings


@dataclass(frozen=True)
class TasteFit:
    """One source's fitted taste map, with the target items' loadings on its features."""

    map: TasteMap
    loadings: Matrix  # target items × the map's features


class TasteFitter:
    """Holds the target's residuals, which every source's map and its own factors are fitted to.

    Args:
        target: The target.
        own_decoder: The decoder of its own map, which says who picks each item.
        components: How many of that map's components describe an item.
    """

    def __init__(self, target: DomainData, own_decoder: Matrix, components: int) -> None:
        self._target = target
        self._directions = item_directions(target, own_decoder, components)
        self._biases, self._residuals = _split(target.biases, target.ratings)
        self._by_item = self._residuals.map(transposed, target.width)

    def fit_map(self, source: DomainData, interest: Canonical, settings: FitSettings) -> TasteFit:
        """Fits one source's taste map, by CCA on the residuals of the users that it shares with the target.

        Args:
            source: The source.
            interest: The solution of its CCA map for ranking, whose first variates are features too.
            settings: The fit's settings.

        Returns:
            The map and its loadings.
        """
        users = shared_users(source, self._target)
        source_biases, encoder, variates = self._solve(source, users, settings)
        interests = min(settings.taste_interests, len(interest.correlations))
        taste = TasteMap(source.biases, encoder, interests)
        features = source_biases.map(taste.arrange, variates, interest.source_variates)
        return TasteFit(taste, self._loadings(features, users, settings))

    def fit_factors(self, settings: FitSettings) -> Matrix:
        """Returns the target's items × their residuals' factors under `settings`, and their directions."""
        factors = fit_factors(self._residuals, self._by_item, self._target.width, settings)
        return np.hstack([factors, self._directions])

    def _solve(
        self, source: DomainData, users: Blocks[Positions], settings: FitSettings
    ) -> tuple[Blocks[Vector], Encoder, Blocks[Matrix]]:
        """The `users`' biases in the source, its encoder, and their variates."""
        biases, residuals = _split(source.biases, source.ratings.map(Rows.take, users))
        x = Centred(
            _residual_weighting(widely_rated(residuals, source.width, settings.least_raters)), residuals
        )
        del residuals
        everything = np.ones(self._target.width, bool)
        y = Centred(_residual_weighting(everything), self._residuals.map(Rows.take, users))
        found = schedule.solve(x, y, settings.taste_components, settings.taste_ridge, settings)
        return biases, x.encoder(found.source_weights), found.source_variates

    def _loadings(self, features: Blocks[Matrix], users: Blocks[Positions], settings: FitSettings) -> Matrix:
        """Ridges grow with their features' variances, which is the same as standardising those."""
        count, sums, squares = features.sum(_powers)
        variances = squares / max(count, 1) - (sums / max(count, 1)) ** 2
        variances[variances < 1e-12] = 1

        # A missing rating is not a zero, so each item's loadings come from its raters alone.
        equations = self._by_item.sum(normal_equations, features.map(_placed, users, self._biases))
        own_ridges = (settings.loading_ridge * np.r_[_CONSTANT_SHARE, variances[1:]]).astype(np.float32)
        traits = item_traits(self._target, self._directions)
        loadings = pooled_loadings(equations, own_ridges, variances, traits)

        ridge = self._target.biases.user_ridge
        system, products = features.sum(_bias_equations, users, self._biases, self._residuals, ridge)
        ridges = np.r_[1, 1, np.full(len(variances) - 2, _BIAS_RIDGE)] * variances
        loadings += np.linalg.solve(system + np.diag(ridges), products)
        return loadings


def _split(biases: BiasModel, ratings: Blocks[Rows]) -> tuple[Blocks[Vector], Blocks[Rows]]:
    both = ratings.map(biases.split)
    return both.map(itemgetter(0)), both.map(itemgetter(1))


def _residual_weighting(usable: Mask) -> Weighting:
    return Weighting(0.0, 1.0, 0.0, 0.5, _PADDING, usable.astype(np.float32))


def _powers(features: Matrix) -> tuple[int, Doubles, Doubles]:
    return len(features), features.sum(0, np.float64), np.square(features, dtype=np.float64).sum(0)


def _placed(features: Matrix, users: Positions, everyone: Vector) -> Matrix:
    placed = np.zeros((len(everyone), features.shape[1]), np.float32)
    placed[users] = features
    return placed


def _bias_equations(
    features: Matrix, users: Positions, biases: Vector, residuals: Rows, ridge: float
) -> tuple[Doubles, Doubles]:
    """For a line that predicts a user's bias in the target, undoing how far each known one was shrunk."""
    counts = residuals.sizes[users]
    columns: Doubles = features.T.astype(np.float64)
    return columns * (counts / (counts + ridge)) @ columns.T, columns @ biases[users]
