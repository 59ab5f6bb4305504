"""The live terms of a window."""

import numpy as np

from cdlcca_models.data.history import History
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.data.trend_plan import TrendPlan, TrendWeights
from cdlcca_models.kernels.arrays import Codes, Matrix
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.model import Model
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Decoder
from cdlcca_models.terms.cca_map import CcaMap
from cdlcca_models.terms.popularity import Popularity
from cdlcca_models.terms.recent import Copicks, NextPicks
from cdlcca_models.terms.term import Term
from cdlcca_models.terms.trending import Trending
from cdlcca_models.terms.trending_map import TrendingMap
from cdlcca_models.trends.fold_in import fold_in
from cdlcca_models.trends.links import ANYWHERE, NEARBY, Linker
from cdlcca_models.trends.picks import Picks, mixed_forecast
from cdlcca_models.trends.window import Window

_MOST_TRENDING, _MOST_MAPPED = 5000, 2000  # items
_UNTILTED = 0.85  # A map's row grows with this power of the item's popularity.


def refresh(model: Model, window: Window) -> Model:
    """Returns the `model` with the live terms of a `window`, in place of its own.

    No user's vector changes.
    """
    plan, count = model.trends, len(window.raters)
    assert plan is not None
    ratings = window.ratings or dict.fromkeys(model.domains, Interactions.of(Rows.empty(0)))
    with own_threads():
        new_items, terms = fold_in(model, ratings), []
        if plan.weights:
            terms = _terms(model, plan, plan.weights, plan.reader.read(ratings, count), new_items)
        return model.with_terms(terms, new_items)


def trending_rows(model: Model, forecasts: Matrix, new_items: DenseDecoder) -> DenseDecoder:
    """Returns the fitted dense terms' rows of the leading items, each times its forecast over its popularity.

    Args:
        model: The model.
        forecasts: What `Picks.forecasts` gives.
        new_items: What `fold_in` gives.
    """
    forecast = mixed_forecast(forecasts)
    items = np.sort(_highest(forecast[:, None], _MOST_MAPPED))
    rows = model.ranker.rows(items)[:, : new_items.rows.shape[1]]
    _, here, there = np.intersect1d(items, new_items.items, assume_unique=True, return_indices=True)
    rows[here] = new_items.rows[there]
    column = model.ranker.columns[Popularity.kind].start
    # A rarely rated item's row is mostly noise, which the typical popularity keeps from being magnified.
    popularity = np.maximum(rows[:, column], 0) + max(np.median(model.ranker.index.decoder[:, column]), 1e-9)
    return DenseDecoder(items, rows * (forecast[items] / popularity**_UNTILTED)[:, None])


def _terms(
    model: Model, plan: TrendPlan, weights: TrendWeights, history: History, new_items: DenseDecoder
) -> list[tuple[Term, Decoder]]:
    picks = Picks.of(history).damped(weights.half_life)
    forecasts = picks.forecasts(weights.half_life)
    rows = forecasts.T @ weights.forecasts.T
    items = _highest(rows, _MOST_TRENDING)
    as_of = int(history.times[picks.entries].max()) if len(picks.entries) else None
    terms: list[tuple[Term, Decoder]] = [(Trending(as_of=as_of), DenseDecoder(items, rows[items]))]
    if weights.maps.any():
        items, rows = trending_rows(model, forecasts, new_items)
        for domain in model.domains:
            decoder = DenseDecoder(items, rows[:, model.ranker.columns[CcaMap(domain).name]])
            terms.append((TrendingMap(domain, weights.maps.tolist()), decoder))
    if weights.copicks.any():
        linker = Linker(history, picks, ANYWHERE, plan.least_raters)
        pick_weights = weights.copicks @ picks.copick_weights(weights.half_life, forecasts)
        terms.append((Copicks(), _copicks(linker, pick_weights)))
    if weights.next_picks.any():
        linker = Linker(history, picks, NEARBY, plan.least_raters)
        term = NextPicks(None, weights.next_picks.tolist(), picks.visits_since(history), weights.idle)
        terms.append((term, linker.links(picks.next_pick_weights(weights.half_life))))
    return terms


def _highest(rows: Matrix, count: int) -> Codes:
    shares = (rows / np.maximum(rows.sum(0), np.finfo(np.float32).tiny)).sum(1)
    best = np.argsort(-shares, kind="stable")[:count]
    items: Codes = best[shares[best] > 0].astype(np.int32)
    return items


def _copicks(linker: Linker, pick_weights: Matrix) -> Rows:
    """`pick_weights` are kinds of user × domains × picks."""
    kinds, domains, _ = pick_weights.shape
    columns = np.arange(len(linker))
    parts = [
        linker.links(weights, (columns % domains == domain) & weights.any())
        for of_kind in pick_weights
        for domain, weights in enumerate(of_kind)
    ]
    part_numbers = np.arange(kinds) * domains + (columns % domains)[:, None]
    return Rows.join(parts).take((part_numbers * len(columns) + columns[:, None]).ravel())
