"""What the service answers. docs/api.md gives the meaning of each field."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Answer(BaseModel):
    """A newer service may add fields, which are kept, and new words for `basis` or `state`."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Entry(Answer):
    item: str
    score: float | None
    rating: float | None
    title: str | None
    new: bool = False


class Prediction(Entry):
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
    items: list[Entry]
    arm: str | None = None


class MixedEntry(Entry):
    domain: str


class MixedRecommendations(Answer):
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
    items: list[Prediction]


class BasketItems(_FromModel):
    target: str
    basis: str
    items: list[Entry]


class SimilarItems(BasketItems):
    domain: str
    item: str


class Reason(Answer):
    domain: str
    item: str
    title: str | None
    rating: float | None
    event: str | None = None
    disliked: bool = False
    contribution: float


class Explanation(_FromModel):
    user: str | None
    target: str
    item: str
    score: float
    baseline: float
    because: list[Reason]


class Rating(Answer):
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
        count = super().__new__(cls, stored)
        count.reasons = dict(reasons or {})
        count.ignored = sum(count.reasons.values())
        return count


class Item(Answer):
    item: str
    title: str | None
    categories: list[str]
    description: str | None
    attributes: dict[str, str | bool | int | float | list[str]]


class Domain(Answer):
    name: str
    scale: tuple[float, float] | None
    events: dict[str, float] = {}
    keep_days: float | None = None
    counts: bool = False


class DomainFacts(Domain):
    users: int
    items: int
    ratings: int
    model: str | None


class Job(Answer):
    job: str
    kind: str = "retrain"
    state: str
    progress: float
    error: str | None
    models: list[str]
    created: datetime
    updated: datetime


class ModelVersion(Answer):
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


class Experiment(Answer):
    target: str
    control: str
    share: float
    started: datetime


class ArmCounts(Answer):
    users: int
    picks: int


class Lift(Answer):
    mean: float | None
    low: float | None
    high: float | None


class ReadOut(Experiment):
    arms: dict[str, ArmCounts]
    lift: Lift
    verdict: str


class Health(Answer):
    status: str
    reason: str | None = None
