"""What a training settles about the live terms, so that a refresh needs no fit."""

from dataclasses import dataclass

from cdlcca_models.data.history import HistoryReader
from cdlcca_models.kernels.arrays import Matrix, Vector


@dataclass(frozen=True)
class TrendWeights:
    """The weights of the terms that know the time. In each array, cold users come before warm ones.

    Attributes:
        half_life: In picks. Every half-life that the terms use is a multiple of it.
        forecasts: Kinds of user × the variants of `Picks.forecasts`.
        copicks: Kinds of user × domains × the variants of `Picks.copick_weights`.
        maps: The weight of the trending maps, for each kind.
        next_picks: The weight of what follows a user's latest picks during a visit, for each kind.
        idle: The share of that weight that is left between visits.
    """

    half_life: float
    forecasts: Matrix
    copicks: Matrix
    maps: Vector
    next_picks: Vector
    idle: float


@dataclass(frozen=True)
class TrendPlan:
    """How a model's live terms follow from a window of ratings.

    Attributes:
        reader: What makes histories of ratings.
        least_raters: The privacy floor.
        fold_in: For each column of the fitted dense terms, what turns a sum over a new item's raters into
            the item's row.
        weights: None where the ratings have no times, or their times do not help.
    """

    reader: HistoryReader
    least_raters: int
    fold_in: Vector
    weights: TrendWeights | None
