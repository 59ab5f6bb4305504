"""The measures of accuracy, user by user, so that two models can be compared on the same people."""

from typing import TypedDict

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.kernels.arrays import Codes, CodeTable, Doubles, Mask

DEPTH = 10
FEW_USERS = 30  # fewer can neither choose a weight nor tell a good model from a bad one
_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)
NORMAL_95 = 1.96


class Interval(TypedDict):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def hits(truth: Rows, items: CodeTable) -> Mask:
    """Returns whether items[u, j] is in row u of `truth`."""
    wanted = np.append(truth.owners << 32 | truth.items, np.iinfo(np.int64).max)
    offered = np.arange(len(items))[:, None] << 32 | items
    found: Mask = wanted[np.searchsorted(wanted, offered)] == offered
    return found


def ndcg(liked: Rows, top: CodeTable) -> Doubles:
    """Returns NDCG@10 of each user's `top` list against what they `liked`, or NaN if that is nothing."""
    found: Doubles = hits(liked, top) @ _DISCOUNTS[: top.shape[1]] / _ideal(liked)
    return found


def ndcg_of_ranks(liked: Rows, ranks: Codes) -> Doubles:
    """Returns what `ndcg` does, from the `ranks` of the `liked` items. A rank is from 0 to `DEPTH`."""
    return np.bincount(liked.owners, np.append(_DISCOUNTS, 0)[ranks], len(liked)) / _ideal(liked)


def relative_lift(values: Doubles, baseline: Doubles) -> Interval | None:
    """Returns mean(values) / mean(baseline) − 1, with its interval from the users' paired differences."""
    if len(values) < 2 or not baseline.any():
        return None
    ratio = values.mean() / baseline.mean()
    # Never narrower than one user's worth of doubt: users who all tie do not make it certain.
    spread = max((values - ratio * baseline).std(ddof=1), baseline.mean() / len(values))
    margin = NORMAL_95 * spread / np.sqrt(len(values)) / baseline.mean()
    return Interval(mean=float(ratio - 1), low=float(ratio - 1 - margin), high=float(ratio - 1 + margin))


def standard_errors(terms: Doubles) -> float | None:
    """Returns how many standard errors the mean of users' `terms` is above 0, or None for too few."""
    if len(terms) < FEW_USERS:
        return None
    return float(terms.mean() * np.sqrt(len(terms)) / max(terms.std(), 1e-12))


def _ideal(liked: Rows) -> Doubles:
    ideal: Doubles = np.r_[np.nan, _DISCOUNTS.cumsum()][np.minimum(liked.sizes, DEPTH)]
    return ideal
