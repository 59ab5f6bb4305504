"""Brings the latest ratings of a fit's domains to this process, as a window."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cdlcca_models import Interactions, Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.history import HISTORY, HistoryReader, dates
from cdlcca_models.data.interactions import UNDATED
from cdlcca_models.kernels.arrays import Positions
from cdlcca_models.kernels.rng import user_uniforms
from cdlcca_models.trends.clock import MOST_PICKS, find_stamps
from cdlcca_models.trends.window import MOST_ENTRIES, Window, shortened, trimmed

_SAMPLE = 300_000  # ratings
_LIKING = 0.25  # A rating's strength is 1 + this · its z-score.
_SPARE = 1.2  # The horizon comes from a sample.

# Multiplying by an odd number scatters the users' numbers evenly, and can be undone.
_SCATTER = 0x9E3779B97F4A7C15


def history_reader(domains: Sequence[DomainData]) -> HistoryReader:
    """Returns the reader for these `domains`, of which the target is the last."""
    weightings, stamps = {}, set[int]()
    for domain in domains:
        weighting = domain.compact[0].weighting(_LIKING, 0, 0)
        weightings[domain.name] = replace(weighting, item_weights=np.ones(1, np.float32))
        if is_dated(domain):
            stamps.update(find_stamps(dates(_sample(domain), ()), domain.size))
    return HistoryReader(weightings, sorted(stamps))


def is_dated(domain: DomainData) -> bool:
    """Returns whether any rating of the `domain` has a time."""
    return domain.ratings.sum(_has_times) > 0


def latest_window(domains: Sequence[DomainData], stamps: Sequence[int]) -> Window:
    """Returns the window of these `domains`, of which the target is the last, without the
    times that are `stamps`.

    It is the same however the users are cut into blocks, and only what it holds leaves a block.
    """
    target = domains[-1]
    times = dates(shortened(_sample(target), stamps), ())
    wanted = int(_SPARE * MOST_PICKS * _share(target))
    horizon = max(UNDATED + 1, int(np.sort(times)[-wanted]) if wanted < len(times) else UNDATED)
    sources = (each.ratings for each in domains[:-1])
    found = target.ratings.collect(_since, target.ratings.spans(), horizon, stamps, *sources)
    numbers, picks, sizes = zip(*found, strict=True)
    users, late = np.concatenate(numbers), Interactions.join(picks)
    if not len(users):
        return Window.empty()

    # Only the latest raters have room for their histories. Of the others, the late picks will do.
    order = np.argsort(~np.maximum.reduceat(dates(late, ()), late.indptr[:-1]), kind="stable")
    fits = np.concatenate(sizes)[order].cumsum() <= MOST_ENTRIES
    whole, others = np.sort(order[fits]), order[~fits]
    ratings = {}
    for domain in domains:
        rest = late.take(others) if domain is target else Rows.empty(len(others))
        ratings[domain.name] = Interactions.join([shortened(domain.rows_of(users[whole]), stamps), rest])
    raters = users[np.r_[whole, others]].astype(np.uint64) * np.uint64(_SCATTER)
    window = trimmed(raters, ratings, np.zeros(len(ratings[target.name].items), bool), dated=True)
    return replace(window, trimmed=window.trimmed or horizon > UNDATED + 1)


def user_numbers(raters: NDArray[np.uint64]) -> Positions:
    """Returns the users' numbers for these `raters` of a `latest_window`."""
    return (raters * np.uint64(pow(_SCATTER, -1, 2**64))).astype(np.int64)


def drawn_users(domain: DomainData, share: float) -> Positions:
    """Returns the sorted numbers of a random `share` of the users who have a rating in the `domain`."""
    return np.concatenate(domain.ratings.collect(_draw, domain.ratings.spans(), share))


def _share(domain: DomainData) -> float:
    return min(1.0, _SAMPLE / max(domain.size, 1))


def _sample(domain: DomainData) -> Interactions:
    return domain.rows_of(drawn_users(domain, _share(domain)))


def _draw(ratings: Rows, span: range, share: float) -> Positions:
    return np.flatnonzero((user_uniforms(span, 0) < share) & (ratings.sizes > 0)) + span.start


def _has_times(ratings: Interactions) -> int:
    return int(ratings.times is not None)


def _since(
    target: Interactions, span: range, horizon: int, stamps: Sequence[int], *sources: Rows
) -> tuple[Positions, Interactions, Positions]:
    """The users who have picks from the `horizon` on, those picks, and the lengths of their histories."""
    late = shortened(target.where(dates(target, ()) >= horizon), stamps)
    late = late.where(dates(late, ()) != UNDATED)
    users = np.flatnonzero(late.sizes)
    sizes = np.sum([np.minimum(rows.sizes[users], HISTORY) for rows in (target, *sources)], axis=0)
    return users + span.start, late.take(users), sizes
