"""The shapes of the responses. They are plain dictionaries, which cost nothing to build."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic cannot read the standard one before Python 3.12

from cdlcca_store.experiments import Arm

Basis = Literal["personal", "popular"]


class Entry(TypedDict):
    """`score` is null for an item that the model lacks, and `rating` in a domain with no scale.

    `new` is true if nobody had rated the item when the model was trained.
    """

    item: str
    score: float | None
    rating: float | None
    title: str | None
    new: bool


class Prediction(Entry):
    known: bool


class Origin(TypedDict):
    """`revision` changes whenever a refresh changes scores. `as_of` dates the latest rating in the trends."""

    model: str
    revision: int
    as_of: datetime | None


class Envelope(Origin):
    user: str | None
    target: str
    basis: Basis
    sources: list[str]


class Recommendations(Envelope):
    """`arm` is there while the target has an experiment, if the request names a user."""

    items: list[Entry]
    arm: NotRequired[Arm]


class MixedEntry(Entry):
    domain: str


class MixedRecommendations(TypedDict):
    """For several targets. `model`, `revision`, `as_of` and `arm` have an entry for each `target`."""

    user: str | None
    target: list[str]
    model: list[str]
    revision: list[int]
    as_of: list[datetime | None]
    basis: Basis
    sources: list[str]
    items: list[MixedEntry]
    arm: NotRequired[list[Arm | None]]


AnyRecommendations = Recommendations | MixedRecommendations


class Predictions(Envelope):
    items: list[Prediction]


class BasketItems(Origin):
    """`basis` is `popular` if the model can place none of the items, as when they are new."""

    target: str
    basis: Literal["similar", "popular"]
    items: list[Entry]


class SimilarItems(BasketItems):
    domain: str
    item: str


class Reason(TypedDict):
    domain: str
    item: str
    title: str | None
    rating: float | None
    event: str | None
    disliked: bool
    contribution: float


class Explanation(Origin):
    """The baseline and the contributions add up to the score."""

    user: str | None
    target: str
    item: str
    score: float
    baseline: float
    because: list[Reason]
