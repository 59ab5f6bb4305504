"""The target's dated picks in a window, and what they say of each item."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cdlcca_models.data.history import HOUR, History
from cdlcca_models.data.interactions import UNDATED
from cdlcca_models.kernels.arrays import Codes, Matrix, Positions, Vector
from cdlcca_models.trends.clock import ages, decayed, latest_of

# Half-lives, as multiples of the model's.
_COUNTS = (0.5, 1, 4, 16)
_NEWNESS = 5
_COPICKS = (8, 128)
_NEXT_PICKS = 256

VISIT_HOURS = 1
_PRESENT = 20  # The present is the time of this pick from the end, so that a few wrong clocks do not move it.

_FULL_VOICE = 4  # A rater with n recent picks, if that is more, counts √(4 / n) for each.
_SHRINKAGE = 3  # picks, which an item's mean rater is averaged with


@dataclass(frozen=True)
class Picks:
    """The latest dated entries of the target in a history, but for dislikes. They keep the history's order.

    Attributes:
        entries: Where each stands in the history.
        raters: Its row there.
        items: Its item.
        ages: How many picks came after it.
        weights: How much it counts before it is decayed.
        width: Every item's code is below this.
    """

    entries: Positions
    raters: Positions
    items: Codes
    ages: Vector
    weights: Vector
    width: int

    @classmethod
    def of(cls, history: History, width: int = 0) -> Self:
        """Returns the picks in a `history`, for a catalogue of at least `width` items."""
        rows, (items, domains) = history.rows, np.divmod(history.rows.items, history.domains)
        found = np.flatnonzero(
            (domains == history.domains - 1) & (history.times != UNDATED) & (rows.values > 0)
        )
        width = max(width, int(items[found].max(initial=-1)) + 1)
        found = found[latest_of(history.times[found], np.ones(len(found), bool))]
        times = history.times[found]
        return cls(found, rows.owners[found], items[found], ages(times), rows.values[found], width)

    def damped(self, half_life: float) -> Self:
        """Returns the same picks, with less weight for those whose rater made many within
        about a `half_life`.
        """
        recent = np.bincount(self.raters, decayed(self.ages, half_life))
        voices = np.sqrt(_FULL_VOICE / np.maximum(recent, _FULL_VOICE), dtype=np.float32)
        return replace(self, weights=self.weights * voices[self.raters])

    def decayed(self, half_life: float) -> Vector:
        """Returns each pick's weight, halved for every `half_life` of its age."""
        return self.weights * decayed(self.ages, half_life)

    def counts(self, half_life: float) -> Vector:
        """Returns each item's decayed count under a `half_life`, which is a trending list."""
        return np.bincount(self.items, self.decayed(half_life), self.width).astype(np.float32)

    def forecasts(self, half_life: float) -> Matrix:
        """Returns variants × items: forecasts of each item's picks, around a model's `half_life`.

        They are the decayed counts under four half-lives, and a mix of those for items that are new.
        """
        rates = [self.counts(each * half_life) / np.float32(each * half_life) for each in _COUNTS]
        first = np.zeros(self.width, np.float32)
        np.maximum.at(first, self.items, self.ages)
        return np.stack([*rates, (rates[1] + rates[2] / 4) * decayed(first, _NEWNESS * half_life)])

    def copick_weights(self, half_life: float, forecasts: Matrix) -> Matrix:
        """Returns variants × picks: weights for the links to each pick from its rater's other items.

        Under the first two, an item's links add up to its forecast times its mean rater, over a short and a
        long memory. The forecast says how often it will be picked, and its raters say by whom. The last is
        the plain cosine between items, which takes no notice of the forecast.
        """
        forecast = mixed_forecast(forecasts) ** np.float32(0.8)
        short, long = (each * half_life for each in _COPICKS)
        totals = {each: self.counts(each) + _SHRINKAGE for each in (short, long)}
        factors = (
            (short, forecast / totals[short]),
            (long, forecast / totals[long]),
            (long, totals[long] ** -0.5),
        )
        return np.stack([self.decayed(each) * factor[self.items] for each, factor in factors])

    def next_pick_weights(self, half_life: float) -> Vector:
        """Returns each pick's weight for the links to it from the items around it, under a
        model's `half_life`.

        What follows what changes slowly, and popular items are damped because they follow everything.
        """
        memory = _NEXT_PICKS * half_life
        return self.decayed(memory) * ((self.counts(memory) + _SHRINKAGE) ** np.float32(-0.35))[self.items]

    def visits_since(self, history: History) -> float:
        """Returns the hour from which a rating shows a visit in progress, given these picks' `history`."""
        times = np.sort(history.times[self.entries])[-_PRESENT:]
        return float(times[0] / HOUR - VISIT_HOURS) if len(times) else 0.0


def mixed_forecast(forecasts: Matrix) -> Vector:
    """Returns the one mix of `Picks.forecasts` that the personal terms are scaled by."""
    return np.array([0, 1, 0.25, 0, 0.4], np.float32) @ forecasts
