"""The lift of the active arm over the control, with an interval that heavy users cannot fool.

Each arm gives an estimate of the picks that all users together would have made in it. Users who were known
before the start are averaged over. A newcomer may be known only because they picked, so a count of newcomers
depends on their arm; their picks are divided by the arm's share instead (Horvitz and Thompson's estimator).
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

LiftVerdict = Literal["helps", "worse than the control", "no clear gain", "too few to tell"]

_Z = 1.96
_FEW_KNOWN = 30  # users in an arm, under which their mean is too rough to use
_FEW_PICKERS = 10  # users who picked, as expected in the smaller arm
_WORTHWHILE = 0.1


@dataclass(frozen=True)
class Lift:
    """The active arm's picks a user over the control's, less 1, and its 95% interval.

    A number is None while the picks leave it unbounded.
    """

    mean: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def verdict(self) -> LiftVerdict:
        """What the interval shows."""
        if self.low is not None and self.low > 0:
            return "helps"
        if self.high is None or self.high >= _WORTHWHILE:
            return "too few to tell"
        return "worse than the control" if self.high < 0 else "no clear gain"


def estimate_lift(
    picks: NDArray[np.int64], in_control: NDArray[np.bool_], known: NDArray[np.bool_], share: float
) -> Lift:
    """Compares the arms.

    Args:
        picks: Each user's number of picks since the start.
        in_control: Whether each user is in the control arm.
        known: Whether each user had a rating before the start.
        share: The chance that a user is in the control arm.

    Returns:
        The lift. Its interval is Fieller's, for the ratio of the arms' estimates.
    """
    if min(np.count_nonzero(known & in_control), np.count_nonzero(known & ~in_control)) < _FEW_KNOWN:
        known = np.zeros_like(known)
    active, active_squares = _total(picks, ~in_control, known, 1 - share)
    control, control_squares = _total(picks, in_control, known, share)
    mean = active / control - 1 if control else None
    if np.count_nonzero(picks) * min(share, 1 - share) < _FEW_PICKERS:
        return Lift(mean)
    # Each arm's own variance is too low when the small arm happens to have no heavy user, and the pooled
    # variance is when the arms truly differ. So a ratio is ruled out only if both rule it out.
    pooled = 1 / (share * (1 - share))
    lows, highs = zip(
        _fieller(active, control, active_squares / (1 - share) ** 2, control_squares / share**2),
        _fieller(active, control, active_squares * pooled, control_squares * pooled),
        strict=True,
    )
    return Lift(mean, min(lows) - 1, max(highs) - 1 if math.isfinite(max(highs)) else None)


def _total(
    picks: NDArray[np.int64], in_arm: NDArray[np.bool_], known: NDArray[np.bool_], share: float
) -> tuple[float, float]:
    """An arm's estimate of all users' picks, and the sum of squares that its variance grows with."""
    old, new = picks[in_arm & known].astype(float), picks[in_arm & ~known].astype(float)
    mean = old.mean() if len(old) else 0.0
    total = np.count_nonzero(known) * mean + new.sum() / share
    squares = np.square(old - mean).sum() + np.square(new).sum()
    return float(total), max(float(squares), _Z**2)  # an arm with no picks might have had a few


def _fieller(top: float, bottom: float, top_variance: float, bottom_variance: float) -> tuple[float, float]:
    """The ends of the ratios r ≥ 0 with (top − r·bottom)² ≤ z²·(top_variance + r²·bottom_variance)."""
    a, b, c = bottom**2 - _Z**2 * bottom_variance, top * bottom, top**2 - _Z**2 * top_variance
    far = b + math.sqrt(max(b * b - a * c, 0))
    return c / far if c > 0 and far else 0.0, far / a if a > 0 else math.inf
