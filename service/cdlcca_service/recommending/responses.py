"""The shapes of the responses. They are plain dictionaries, which cost nothing to build."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic cannot read the standard one before Python 3.12

from cdlcca_store.experiments import Arm

Basis = Literal["personal", "popular"]


class Entry(TypedDict):
    """One item of a list.

    `score` is null for an item that the model lacks, and `rating` is null in a domain with no scale. `new` is
    true if nobody had rated the item when the model was trained.
    """

    item: str
    score: float | None
    rating: float | None
    title: str | None
    new: bool


class Prediction(Entry):
    """One item that was asked about. `known` is false if the model has no score for it."""

    known: bool


class Origin(TypedDict):
    """The model that answered, and how fresh it is.

    `revision` changes whenever a refresh changes scores. `as_of` dates the latest rating in the trends.
    """

    model: str
    revision: int
    as_of: datetime | None


class Envelope(Origin):
    """Whom an answer is for, whether it is personal, and which domains' ratings counted."""

    user: str | None
    target: str
    basis: Basis
    sources: list[str]


class Recommendations(Envelope):
    """A user's top items. `arm` is there if the request names a user and the target has an experiment."""

    items: list[Entry]
    arm: NotRequired[Arm]


class MixedEntry(Entry):
    """One item of a list that mixes several targets, with its domain."""

    domain: str


class MixedRecommendations(TypedDict):
    """One list across several targets. `model`, `revision`, `as_of` and `arm` have an entry for each."""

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
    """A user's scores and predicted ratings of the items, in the order asked."""

    items: list[Prediction]


class BasketItems(Origin):
    """The items that go with a basket. `basis` is `popular` if the model can place none of its items."""

    target: str
    basis: Literal["similar", "popular"]
    items: list[Entry]


class SimilarItems(BasketItems):
    """The items that go with one item, which `domain` and `item` name."""

    domain: str
    item: str


class Reason(TypedDict):
    """One of the user's ratings or events, and its contribution to the score."""

    domain: str
    item: str
    title: str | None
    rating: float | None
    event: str | None
    disliked: bool
    contribution: float


class Explanation(Origin):
    """The parts of one item's score. The baseline and the contributions add up to it."""

    user: str | None
    target: str
    item: str
    score: float
    baseline: float
    because: list[Reason]
