"""The slow, obvious form of each kernel and of the solver, in SciPy and float64."""

import numpy as np
from scipy import linalg

from tests.support.matrices import to_scipy


def matmul(rows, dense):
    return to_scipy(rows, len(dense)) @ dense


def transpose_matmul(rows, dense, width):
    return to_scipy(rows, width).T @ dense


def weigh(view, rows):
    """A dense matrix of the view's entries."""
    width = len(view.item_weights)
    present = to_scipy(rows.with_values(np.ones_like(rows.values)), width).toarray() * (
        view.item_weights != 0
    )
    liking = to_scipy(rows.with_values(np.nan_to_num(rows.values - view.mean)), width).toarray()
    counts = np.maximum(present.sum(1, keepdims=True) + view.padding, 1)
    limit = -np.inf if view.dislike_limit is None else view.dislike_limit
    disliked = present * to_scipy(rows.with_values(1.0 * (rows.values <= limit)), width).toarray()
    share = disliked.sum(1, keepdims=True) / np.maximum(present.sum(1, keepdims=True), 1)
    dislike = view.dislike_weight - (1 + view.dislike_weight) * share**2
    factors = np.where(disliked, dislike, view.base + view.slope * liking)
    return present * factors * counts**-view.user_power * view.item_weights


def regress(rows, features, ridges):
    solutions = []
    for start, stop in zip(rows.indptr, rows.indptr[1:], strict=False):
        known = features[rows.items[start:stop]].astype(float)
        solutions.append(linalg.solve(known.T @ known + np.diag(ridges), known.T @ rows.values[start:stop]))
    return np.reshape(solutions, (len(rows), len(ridges)))


def all_scores(decoder, sparse_decoders, vectors, sparse_features):
    pairs = zip(sparse_features, sparse_decoders, strict=True)
    return sum(
        (to_scipy(left, len(right)) @ to_scipy(right, len(decoder)) for left, right in pairs),
        vectors.astype(float) @ decoder.T,
    )


def centred(view, block):
    """The solver's X or Y."""
    entries = weigh(view, block.part)
    entries /= np.sqrt((entries**2).sum(1).mean())
    return entries - entries.mean(0)


def exact_cca(x, y, components, ridge):
    """Both sides' weights and the correlations, from the SVD of the whitened cross-covariance."""
    left, right = (linalg.fractional_matrix_power(m.T @ m + ridge * np.eye(m.shape[1]), -0.5) for m in (x, y))
    u, correlations, vt = linalg.svd(left @ x.T @ y @ right)
    return left @ u[:, :components], right @ vt[:components].T, correlations[:components]
