"""What the service answers. docs/api.md gives the meaning of each field."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Answer(BaseModel):
    """The base of every answer. Fields that a newer service adds are kept, as are new words in `state`."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Entry(Answer):
    """One item of a list, with its score and predicted rating. `new` means unrated at training."""

    item: str
    score: float | None
    rating: float | None
    title: str | None
    new: bool = False


class Prediction(Entry):
    """One item that was asked about. `known` is false if the model has no score for it."""

    known: bool


class _FromModel(Answer):
    model: str
    revision: int = 0
    as_of: datetime | None = None


class _ForUser(_FromModel):
    user: str | None
    target: str
    basis: str
    sources: list[str]


class Recommendations(_ForUser):
    """A user's top `items` in one target, and their `arm` if it has an experiment."""

    items: list[Entry]
    arm: str | None = None


class MixedEntry(Entry):
    """One item of a list that mixes several targets, with its domain."""

    domain: str


class MixedRecommendations(Answer):
    """One list across several targets. `model`, `revision`, `as_of` and `arm` have an entry for each."""

    user: str | None
    target: list[str]
    model: list[str]
    revision: list[int]
    as_of: list[datetime | None]
    basis: str
    sources: list[str]
    items: list[MixedEntry]
    arm: list[str | None] | None = None


class Predictions(_ForUser):
    """A user's scores and predicted ratings of the `items`, in the order asked."""

    items: list[Prediction]


class BasketItems(_FromModel):
    """The items that go with a basket."""

    target: str
    basis: str
    items: list[Entry]


class SimilarItems(BasketItems):
    """The items that go with one item, which `domain` and `item` name."""

    domain: str
    item: str


class Reason(Answer):
    """One of the user's ratings or events, and its contribution to a score."""

    domain: str
    item: str
    title: str | None
    rating: float | None
    event: str | None = None
    disliked: bool = False
    contribution: float


class Explanation(_FromModel):
    """The parts of one item's score. The baseline and the contributions in `because` add up to it."""

    user: str | None
    target: str
    item: str
    score: float
    baseline: float
    because: list[Reason]


class Rating(Answer):
    """One stored rating or event."""

    user: str
    domain: str
    item: str
    rating: float | None
    timestamp: datetime | None
    title: str | None = None
    event: str | None = None


class Stored(int):
    """How many rows were stored, as a number that also tells of the rest.

    Attributes:
        ignored: How many rows changed nothing.
        reasons: How many were ignored for each reason.
    """

    ignored: int
    reasons: dict[str, int]

    def __new__(cls, stored: int, reasons: dict[str, int] | None = None) -> Self:
        """Makes the number `stored`, with the counts of ignored rows by their `reasons`."""
        count = super().__new__(cls, stored)
        count.reasons = dict(reasons or {})
        count.ignored = sum(count.reasons.values())
        return count


class Item(Answer):
    """An item, as its catalogue describes it."""

    item: str
    title: str | None
    categories: list[str]
    description: str | None
    attributes: dict[str, str | bool | int | float | list[str]]


class Domain(Answer):
    """A domain's name and settings."""

    name: str
    scale: tuple[float, float] | None
    events: dict[str, float] = {}
    keep_days: float | None = None
    counts: bool = False


class DomainFacts(Domain):
    """A domain's settings, its size, and the name of its active model."""

    users: int
    items: int
    ratings: int
    model: str | None


class Job(Answer):
    """A retraining or a refresh, and how far it has come."""

    job: str
    kind: str = "retrain"
    state: str
    progress: float
    error: str | None
    models: list[str]
    created: datetime
    updated: datetime


class ModelVersion(Answer):
    """One trained model, with its metrics and how far refreshes have brought it."""

    model: str
    target: str
    sources: list[str]
    active: bool
    pinned: bool
    created: datetime
    metrics: dict[str, Any]
    error: str | None
    revision: int = 0
    as_of: datetime | None = None
    refreshed: datetime | None = None
    refresh_error: str | None = None
    answering: bool = False
    held_back: str | None = None
    changed_users: dict[str, int] | None = None


class Experiment(Answer):
    """A running experiment: its target, its control, the control's share of users, and its start."""

    target: str
    control: str
    share: float
    started: datetime


class ArmCounts(Answer):
    """How many users one arm of an experiment has, and how many picks they have made."""

    users: int
    picks: int


class Lift(Answer):
    """The active arm's lift over the control, and its 95% interval. An unbounded number is None."""

    mean: float | None
    low: float | None
    high: float | None


class ReadOut(Experiment):
    """How an experiment stands: its arms, the active arm's lift, and what that shows."""

    arms: dict[str, ArmCounts]
    lift: Lift
    verdict: str


class Health(Answer):
    """The service's `status`, and the `reason` if it takes no writes."""

    status: str
    reason: str | None = None
