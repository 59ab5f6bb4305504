"""Whether a target's times tell anything. If not, it is fitted exactly as if it had none."""

from itertools import pairwise

import numpy as np

from cdlcca_models.data.history import History
from cdlcca_models.data.interactions import UNDATED
from cdlcca_models.kernels.arrays import Positions
from cdlcca_models.trends.clock import decayed
from cdlcca_models.trends.picks import Picks
from cdlcca_trainer.measuring.metrics import standard_errors
from cdlcca_trainer.measuring.timeline import Timeline
from cdlcca_trainer.measuring.trending import HALF_LIVES

_BEYOND_CHANCE = 4.0  # standard errors
_RECENT_SHARE = 0.25  # of a forecast that is otherwise the all-time counts
_LEAST_IMPROVEMENT = 0.01  # in a pick's log-likelihood
_LEAST_RATIO = 1.1  # of repeated pairs
_MOST_ENTRIES = 200_000


def times_tell(timeline: Timeline) -> bool:
    """Returns whether, on the `timeline`, items rise and fade, or some tend to follow others."""
    history = timeline.reader.read(timeline.window.ratings, len(timeline.window.raters))
    return _has_trends(timeline, history) or _has_order(history)


def _has_trends(timeline: Timeline, history: History) -> bool:
    """Whether recent counts make each step's picks likelier than all-time counts alone do."""
    raters = timeline.domains[-1].raters
    picks = Picks.of(history)
    order = np.argsort(history.times[picks.entries], kind="stable")
    items, ages = picks.items[order], picks.ages[order]
    edges = np.searchsorted(history.times[picks.entries][order], timeline.starts).tolist()
    improvements = []
    for first, stop in pairwise([*edges, len(items)]):
        ever = raters - np.bincount(items[first:], minlength=len(raters))
        picked = items[first:stop][ever[items[first:stop]] > 0]
        weights = (decayed(ages[:first] - ages[first - 1], half_life) for half_life in HALF_LIVES[1::2])
        shares = [np.bincount(items[:first], each, len(raters))[picked] / each.sum() for each in weights]
        improvements.append(np.log1p(_RECENT_SHARE * (np.array(shares) * ever.sum() / ever[picked] - 1)))
    return any(
        (standard_errors(each) or 0) > _BEYOND_CHANCE and each.mean() > _LEAST_IMPROVEMENT
        for each in np.hstack(improvements)
    )


def _has_order(history: History) -> bool:
    """Whether a pick and the entry before it are a common pair more often than with the items shuffled."""
    dated, random = np.flatnonzero(history.times != UNDATED)[:_MOST_ENTRIES], np.random.default_rng(0)
    owners = history.rows.owners[dated]
    order = np.lexsort((random.random(len(dated)), history.times[dated], owners))
    columns = history.rows.items[dated][order].astype(np.int64)
    # Each item moves within its user and domain, so that a habit of switching domains is no signal.
    groups, shuffled = owners * history.domains + columns % history.domains, np.empty_like(columns)
    shuffled[np.argsort(groups, kind="stable")] = columns[np.lexsort((random.random(len(dated)), groups))]
    real, chance = (_repeated_pairs(owners, each, history.domains) for each in (columns, shuffled))
    return bool(real > _LEAST_RATIO * chance and real - chance > _BEYOND_CHANCE * np.sqrt(real + chance))


def _repeated_pairs(owners: Positions, columns: Positions, domains: int) -> int:
    pairs = (columns[:-1] << 32 | columns[1:])[
        (owners[:-1] == owners[1:]) & (columns[1:] % domains == domains - 1)
    ]
    return len(pairs) - len(np.unique(pairs))
