"""Lets items of a kind share what their raters show, so that one with few raters is not left at zero."""

import numpy as np

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Doubles, Matrix, Vector
from cdlcca_models.kernels.linalg import gram, matmul
from cdlcca_models.kernels.regression import solve_each

_RIDGE = 20_000.0  # in ratings, on each product of a standardised feature and trait
_HALF_WEIGHT = 200  # An item's ratings count half at so many, since its own loadings then explain them.
_BIAS = 0  # the column of the items' biases among the traits


def item_directions(target: DomainData, own_decoder: Matrix, components: int) -> Matrix:
    """Returns which way each of the `target`'s items points in the first `components` of its `own_decoder`.

    That says who picks the item, and not how many do. The mean over all ratings is 0.
    """
    rows = own_decoder[:, :components]
    return _centred(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-20), target.raters)


def item_traits(target: DomainData, directions: Matrix) -> Matrix:
    """Returns the `target`'s items × their bias, log of raters and `directions`, each standardised."""
    raters = target.raters
    traits = _centred(np.column_stack([target.item_biases, np.log1p(raters), directions]), raters)
    spreads = np.sqrt(raters @ traits**2 / max(raters.sum(), 1))
    standard: Matrix = np.divide(traits, np.where(spreads > 1e-3, spreads, np.inf))
    return standard


def pooled_loadings(equations: Matrix, ridges: Vector, variances: Doubles, traits: Matrix) -> Matrix:
    """Solves each item's ridge regression, drawn towards what its traits predict in place of zero.

    Args:
        equations: Each item's packed normal equations. The first feature is a constant. They are changed.
        ridges: The ridge on each feature.
        variances: Each feature's variance.
        traits: What `item_traits` gives.

    Returns:
        The loadings, as items × features.
    """
    equations[:, -len(ridges) :] += matmul(traits, _coefficients(equations, variances, traits) * ridges)
    return solve_each(equations, ridges)


def _coefficients(equations: Matrix, variances: Doubles, traits: Matrix) -> Doubles:
    """Traits × features: one regression of all the residuals on every product of a trait and a feature.

    Its normal equations are the sum of each item's, times the products of the item's traits.
    """
    count, size = traits.shape[1], len(variances)
    weighted: Matrix = np.multiply(traits, _HALF_WEIGHT / (_HALF_WEIGHT + equations[:, :1]))
    one, other = np.tril_indices(count)
    packed = gram(weighted[:, one] * traits[:, other], equations[:, :-size])
    system = packed[_unpacking(count)[:, None, :, None], _unpacking(size)[None, :, None, :]]
    ridges = np.tile(_RIDGE * variances, (count, 1))
    ridges[_BIAS, 0] = 1e30  # A bias was fitted to these very ratings, and would only explain itself.
    found: Doubles = np.linalg.solve(
        system.reshape(ridges.size, -1) + np.diag(ridges.ravel()),
        gram(weighted, equations[:, -size:]).ravel(),
    )
    return found.reshape(count, size)


def _unpacking(size: int) -> np.ndarray:
    """Where each entry of a symmetric matrix stands in its packed lower triangle."""
    places = np.zeros((size, size), np.int64)
    places[np.tril_indices(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(places, places.T)


def _centred(columns: Matrix, raters: Vector) -> Matrix:
    centred: Matrix = (columns - raters @ columns / max(raters.sum(), 1)) * (raters > 0)[:, None]
    return centred
