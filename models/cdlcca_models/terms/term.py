"""What a term of the score is. To add one, subclass `Term` in a new file and list it in `terms.TERMS`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import CodeTable, Matrix, Positions, Vector
from cdlcca_models.kernels.pairs import dense_at
from cdlcca_models.kernels.products import sparse_at
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.settings import FitSettings
from cdlcca_models.users import EncodedUsers


class Share(NamedTuple):
    """A term's part of one user's score for one item.

    Attributes:
        baseline: What owes nothing to any one rating.
        contributions: By domain, what each of the user's ratings adds.
    """

    baseline: float
    contributions: Mapping[str, Vector]


@dataclass(frozen=True)
class FitInputs:
    """What a term is fitted on.

    Attributes:
        sources: The source domains.
        target: The domain to predict.
        settings: The fit's settings.
        earlier: By name, the fits of the terms that stand before it in `TERMS`.
        start: By name, every term's fit on nearly the same users, to go on from. It may be empty.
    """

    sources: Sequence[DomainData]
    target: DomainData
    settings: FitSettings
    earlier: Mapping[str, "TermFit"] = field(default_factory=dict)
    start: Mapping[str, "TermFit"] = field(default_factory=dict)


@dataclass(frozen=True)
class Term(ABC):
    """One addend of a score: (a user's features) · (an item's row of the term's decoder).

    The term makes the features. Its decoder is compiled into the model's `Ranker`.

    Attributes:
        kind: Names the class in a model's files, and so never changes.
        live: Whether a refresh replaces its decoder. Its features must not change with a refresh.
        timed: Whether it says what is picked now. Such a term has no part in which items are alike.
        optional: Whether a model goes without it if its decoder is all zeros, to save requests the time.
        domain: The one domain whose ratings it reads, whose weight then multiplies it. None for a term that
            reads no ratings, or several domains'.
    """

    kind: ClassVar[str]
    live: ClassVar[bool] = False
    timed: ClassVar[bool] = False
    optional: ClassVar[bool] = False
    domain: str | None = None

    @property
    def name(self) -> str:
        """Its name within a model, such as `popularity` or `map:book`."""
        return self.kind if self.domain is None else f"{self.kind}:{self.domain}"

    @classmethod
    def fit(cls, inputs: FitInputs) -> Iterable["TermFit"]:
        """Returns the fits of this kind's terms, whose weights held-out users then choose.

        A kind that is weighted in another way gives none, and is added with `Model.with_terms`.
        """
        return ()

    @abstractmethod
    def encode(self, users: EncodedUsers) -> Matrix | Rows:
        """Returns the features of the `users`: dense for a dense decoder, and sparse for a sparse one."""

    @abstractmethod
    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Splits `encode(user) · row` exactly among the ratings of one `user`."""

    def presence(self, latest: Vector) -> Vector:
        """Returns a factor on a `timed` sparse term, for users whose `latest` ratings were at these hours.

        It may change with a refresh, so it is applied when scoring and is no part of the features.
        """
        return np.ones_like(latest)

    def state(self) -> dict[str, Any]:
        """Returns what a model's files keep of the term, as JSON's values and arrays.

        The keys never change.
        """
        return {"domain": self.domain}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Returns the term whose `state()` this is."""
        return cls(state["domain"])


@dataclass(frozen=True)
class TermFit:
    """A fitted term with the variants of its decoder, between which held-out users choose.

    Attributes:
        term: The term.
        variants: Each is target items × features, or sparse with a row for each item of the term's domain.
        default_weights: The variants' weights for when too few users can be held out to say better.
    """

    term: Term
    variants: Sequence[Any]
    default_weights: Vector

    def variant_scores(self, features: Matrix | Rows, items: CodeTable) -> list[Matrix]:
        """Returns, for each weight, the scores that it multiplies, of each user's row of `items`."""
        if isinstance(features, Rows):
            return [sparse_at(features, variant, items) for variant in self.variants]
        return [dense_at(features, variant, items) for variant in self.variants]

    def decoder(self, weights: Vector) -> Matrix | Rows:
        """Returns the sum of the variants under these `weights`.

        Sparse variants must have the same entries.
        """
        if isinstance(first := self.variants[0], Rows):
            values = weights @ np.stack([variant.values for variant in self.variants])
            return first.with_values(values).where(values != 0)
        return np.tensordot(weights, np.stack(self.variants), 1)

    def with_users(self, inputs: FitInputs, users: Positions) -> "TermFit":
        """Returns the fit after taking in a few more `users` of the `inputs`, if that is
        cheap, and else as it is.
        """
        return self
