"""Rows for items that were first rated after the fit.

A dense term's row is a sum of its raters' features, but for a factor in each column. A training measures
those factors on the items that it knows, and a refresh needs only the sum.
"""

from collections.abc import Mapping

import numpy as np

from cdlcca_models.data.history import strengths_of
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import NO_ITEM, Matrix, Vector
from cdlcca_models.kernels.rows import Rows, places_of, recode
from cdlcca_models.model import Model
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.terms.cca_map import CcaMap
from cdlcca_models.text.text_model import lean

_MOST_ITEMS = 50_000
_USER_POWER = 0.25
_LEADING = 8  # components; all of a small catalogue's would give back only the user's own items
_REGRESSED = 400  # users, and as many items


def fold_in_factors(model: Model, weighting: Weighting, ratings: Mapping[str, Rows], share: float) -> Vector:
    """Returns the factor of each column of the fitted dense terms.

    Args:
        model: The fitted model.
        weighting: What gives the strength of a rating in its target.
        ratings: By domain, the ratings of a sample of the users that it was fitted on.
        share: The share of those users that the sample holds.
    """
    index, picks = model.ranker.index, _picks(ratings[model.target], weighting)
    known = picks.where(recode(picks.items, index.places) != NO_ITEM)
    summed_rows = Rows(known.indptr, index.places[known.items], known.values).matmul(index.decoder)
    # Σ row² / Σ row · sum. The reverse regression would be shrunk by the noise of the sample.
    features = _features(model, ratings)
    products = np.einsum("uk,uk->k", features, summed_rows) / share
    squares = np.einsum("ik,ik->k", index.decoder, index.decoder)
    factors: Vector = np.divide(squares, products, np.zeros_like(squares), where=products > 0)
    for first, stop in zip(index.edges, index.edges[1:], strict=False):
        if stop > first:  # A weak column's product may be near 0 by chance.
            mean = squares[first:stop].sum() / max(products[first:stop].sum(), 1e-30)
            np.minimum(factors[first:stop], 3 * mean, out=factors[first:stop])
    own = model.ranker.columns[CcaMap(model.target).name]
    leading = np.exp(-np.arange(own.stop - own.start) / _LEADING, dtype=np.float32)
    sums = known.transpose_matmul(features[:, own] * leading, len(index.places)) / np.float32(share)
    factors[own] += leading * _sparse_factor(model, ratings, sums, own)
    return factors


def fold_in(model: Model, ratings: Mapping[str, Rows]) -> DenseDecoder:
    """Returns rows of the fitted dense terms for the items that the `model` lacks, from
    their raters' `ratings`.
    """
    plan = model.trends
    assert plan is not None
    picks = _picks(ratings[model.target], plan.reader.weightings[model.target])
    picks = picks.where(recode(picks.items, model.ranker.index.places) == NO_ITEM)
    items, counts = np.unique(picks.items, return_counts=True)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_ITEMS])
    items, counts = items[commonest], counts[commonest]
    places = recode(picks.items, places_of(items, int(items.max(initial=0)) + 1))
    picks = Rows(picks.indptr, places, picks.values).where(places != NO_ITEM)
    raters = np.flatnonzero(picks.sizes)
    if not len(raters):
        return DenseDecoder(items, np.zeros((0, len(plan.fold_in)), np.float32))
    features = _features(model, {domain: rows.take(raters) for domain, rows in ratings.items()})
    rows = picks.take(raters).transpose_matmul(features, len(items)) * plan.fold_in
    if model.text:
        rows += model.ranker.lasting_rows(items) * lean(counts.astype(np.float32))[:, None]
    return DenseDecoder(items, rows)


def _sparse_factor(model: Model, ratings: Mapping[str, Rows], sums: Matrix, own: slice) -> float:
    """A new item is nobody's neighbour, so its `own` map's columns stand in for the sparse terms.

    This is the regression of those terms' scores on the scores that the items' `sums` give.
    """
    some = np.arange(min(len(ratings[model.target]), _REGRESSED))
    users = model.encode({domain: rows.take(some) for domain, rows in ratings.items()}, len(some))
    items = model.ranker.index.order[:_REGRESSED]
    sparse = model.scores(users, np.tile(items, (len(some), 1))) - users.vectors @ model.ranker.rows(items).T
    dense = users.vectors[:, own] @ sums[items].T
    places = recode(users.seen.items, places_of(items, model.size))
    dense[users.seen.owners[places != NO_ITEM], places[places != NO_ITEM]] = 0
    return max(float(np.vdot(dense, sparse) / (np.vdot(dense, dense) or 1)), 0)


def _picks(rows: Rows, weighting: Weighting) -> Rows:
    strengths = strengths_of(rows, weighting)
    damping = np.maximum(rows.sizes, 1).astype(np.float32) ** -_USER_POWER
    return Rows(rows.indptr, rows.items, np.maximum(strengths, 0) * damping.repeat(rows.sizes))


def _features(model: Model, ratings: Mapping[str, Rows]) -> Matrix:
    return model.fitted_features(model.encoded(ratings, len(ratings[model.target])))
