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
from cdlcca_models.terms.recent import Copicks, NextPicks
from cdlcca_models.terms.term import Term
from cdlcca_models.terms.trending import Trending
from cdlcca_models.trends.fold_in import fold_in
from cdlcca_models.trends.links import ANYWHERE, NEARBY, Linker
from cdlcca_models.trends.picks import Picks
from cdlcca_models.trends.window import Window

_MOST_TRENDING = 10_000  # items


def refresh(model: Model, window: Window) -> Model:
    """The `model` with the live terms of a `window`, in place of its own. No user's vector changes."""
    plan, count = model.trends, len(window.raters)
    assert plan is not None
    ratings = window.ratings or dict.fromkeys(model.domains, Interactions.of(Rows.empty(0)))
    with own_threads():
        terms = _terms(plan, plan.weights, plan.reader.read(ratings, count)) if plan.weights else []
        return model.with_terms(terms, fold_in(model, ratings))


def _terms(plan: TrendPlan, weights: TrendWeights, history: History) -> list[tuple[Term, Decoder]]:
    picks = Picks.of(history).damped(weights.half_life)
    forecasts = picks.forecasts(weights.half_life)
    rows = forecasts.T @ weights.forecasts.T
    items = _highest(rows)
    as_of = int(history.times[picks.entries].max()) if len(picks.entries) else None
    terms: list[tuple[Term, Decoder]] = [(Trending(as_of=as_of), DenseDecoder(items, rows[items]))]
    if weights.copicks.any():
        linker = Linker(history, picks, ANYWHERE, plan.least_raters)
        pick_weights = weights.copicks @ picks.copick_weights(weights.half_life, forecasts)
        terms.append((Copicks(), _copicks(linker, pick_weights)))
    if weights.next_picks.any():
        linker = Linker(history, picks, NEARBY, plan.least_raters)
        term = NextPicks(None, weights.next_picks.tolist(), picks.visits_since(history), weights.idle)
        terms.append((term, linker.links(picks.next_pick_weights(weights.half_life))))
    return terms


def _highest(rows: Matrix) -> Codes:
    shares = (rows / np.maximum(rows.sum(0), np.finfo(np.float32).tiny)).sum(1)
    best = np.argsort(-shares, kind="stable")[:_MOST_TRENDING]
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
