"""Pairs of items that go together far more often than a CCA map says, such as a series and its film.

Only items with many raters can show that beyond chance. So the denser the data, the more links it gets.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cdlcca_models.data.domain import DomainData, shared_users
from cdlcca_models.data.picks import picks, tilt
from cdlcca_models.data.sampling import renumbered
from cdlcca_models.kernels.arrays import Codes, Matrix, MatrixOut, Positions, Vector
from cdlcca_models.kernels.blocks import LocalBlocks
from cdlcca_models.kernels.columns import column_sums, transposed
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.linalg import matmul
from cdlcca_models.kernels.rng import user_uniforms
from cdlcca_models.kernels.rows import Rows, places_of
from cdlcca_models.terms.cca_map import CcaMap, CcaMapFit
from cdlcca_models.terms.neighbours import Neighbours
from cdlcca_models.terms.term import FitInputs, TermFit

_LEAST_RATERS = 20  # of an item at either end of a link
# These bound the work: the commonest items of each domain, and the ratings of the users who are counted.
_MOST_ITEMS, _MOST_RATINGS = 1000, 1_000_000
_MOST_LINKS = 5  # of one item
_BEYOND_CHANCE = 4.0  # standard errors
_RIDGE = 6.0


@dataclass(frozen=True)
class ResidualLinks(Neighbours):
    """Links from one domain's items to the target's, for what that domain's CCA map leaves unexplained."""

    kind = "residual_links"
    optional = True

    @classmethod
    def fit(cls, inputs: FitInputs) -> Iterable[TermFit]:
        """Returns each domain's links. They have no weight unless held-out users give them some."""
        for domain in (*inputs.sources, inputs.target):
            term, found = cls(domain.name), inputs.earlier[CcaMap(domain.name).name]
            assert isinstance(found, CcaMapFit)
            # A fit on nearly the same users has found nearly the same links.
            earlier = inputs.start.get(term.name)
            yield earlier or TermFit(term, [fit_links(domain, found, inputs)], np.zeros(1, np.float32))


def fit_links(domain: DomainData, found: CcaMapFit, inputs: FitInputs) -> Rows:
    """Regresses what a map leaves of each target item on each of a domain's items, one pair at a time.

    Args:
        domain: A source, or the target.
        found: Its map.
        inputs: What the map was fitted on.

    Returns:
        The domain's items × the target's: the clearest few slopes, each shrunk by how far it could be chance.
    """
    target, settings, encoder = inputs.target, inputs.settings, found.encoder
    users = _counted_users(domain, inputs)
    if len(users) < _LEAST_RATERS or not (settings.neighbours and encoder.components):
        return Rows.empty(domain.width)
    x = encoder.weighting.entries(domain.rows_of(users))
    y = picks(target, LocalBlocks(target.rows_of(users)), settings).together(Rows.join)
    features = np.column_stack([np.ones(len(users), np.float32), encoder.project(x)])
    (x, froms), (y, tos) = _commonest(x), _commonest(y)
    if not (len(froms) and len(tos)):
        return Rows.empty(domain.width)

    (_, x_squares), (y_sums, y_squares) = column_sums(x, len(froms)), column_sums(y, len(tos))
    decoder = np.column_stack([y_sums / len(users), found.variants[0][tos] / tilt(target, settings)[tos]])
    by_item = transposed(x, len(froms))
    # Xᵀ(Y − Ŷ), where Ŷ is the prior and the map's scores.
    excess = matmul(by_item.matmul(features), -decoder.T)
    common = np.zeros_like(excess)
    _add_pairs(by_item.indptr, by_item.items, by_item.values, y.indptr, y.items, y.values, excess, common)
    if domain is target:
        common[froms[:, None] == tos] = 0
    z_scores: Matrix = np.divide(excess, np.sqrt(x_squares, dtype=np.float32)[:, None])
    z_scores *= np.sqrt(len(users) / y_squares, dtype=np.float32)
    z_scores *= common >= settings.least_raters

    rows, columns = _clearest(z_scores, min(_MOST_LINKS, settings.neighbours))
    slopes = excess[rows, columns] / (x_squares[rows] + _RIDGE)
    links = (slopes * (1 - (_BEYOND_CHANCE / z_scores[rows, columns]) ** 2)).astype(np.float32)
    return Rows(np.searchsorted(froms[rows], np.arange(domain.width + 1)), tos[columns], links)


def _clearest(z_scores: Matrix, count: int) -> tuple[Positions, Positions]:
    """The rows and columns of each row's `count` highest that are beyond chance, row by row."""
    rows, columns = np.nonzero(z_scores > _BEYOND_CHANCE)
    order = np.lexsort((-z_scores[rows, columns], rows))
    kept = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < count]
    return rows[kept], columns[kept]


def _counted_users(domain: DomainData, inputs: FitInputs) -> Positions:
    """The sorted numbers of the users who are in both `domain` and the target, or of a sample of them."""
    target, shared = inputs.target, shared_users(domain, inputs.target)
    ratings = shared.sum(_ratings_of, domain.ratings, target.ratings)
    chance = _MOST_RATINGS / max(ratings, 1)
    return np.concatenate(shared.collect(_draw, target.ratings.spans(), chance, inputs.settings.seed))


def _ratings_of(users: Positions, one: Rows, other: Rows) -> int:
    return int(one.sizes[users].sum() + other.sizes[users].sum())


def _draw(users: Positions, span: range, chance: float, seed: int) -> Positions:
    drawn: Positions = span.start + users[user_uniforms(span, seed)[users] < chance]
    return drawn


def _commonest(entries: Rows) -> tuple[Rows, Codes]:
    """The entries of the items that have most, numbered anew, and those items' codes."""
    raters = np.bincount(entries.items[entries.values != 0], minlength=1)
    leading = np.argsort(-raters, kind="stable")[:_MOST_ITEMS]
    items = np.sort(leading[raters[leading] >= _LEAST_RATERS]).astype(np.int32)
    return renumbered(entries, places_of(items, len(raters))), items


@kernel
def _add_pairs(
    rater_indptr: Positions,
    raters: Codes,
    weights: Vector,
    indptr: Positions,
    items: Codes,
    values: Vector,
    products: MatrixOut,
    common: MatrixOut,
) -> None:
    """For each pair of items, adds up the products of their entries and counts their common raters."""
    for row in range(len(products)):
        for place in range(rater_indptr[row], rater_indptr[row + 1]):
            rater, weight = raters[place], weights[place]
            for entry in range(np.uint64(indptr[rater]), np.uint64(indptr[rater + 1])):
                item = np.uint32(items[entry])
                products[row, item] += weight * values[entry]
                common[row, item] += np.float32(1)
