"""What a model works out from users' ratings, once, to answer any question about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from struct import Struct
from typing import Self

import numpy as np

from cdlcca_models.cca.composite import Encoder
from cdlcca_models.data.events import EventTally
from cdlcca_models.data.history import History
from cdlcca_models.domain_weights import DomainWeights
from cdlcca_models.kernels.arrays import Matrix, Vector
from cdlcca_models.kernels.rows import Rows

_HEADER = Struct("<4i")


@dataclass(frozen=True, slots=True)
class EncodedUsers:
    """Some users' ratings after the model's encoders. Every term makes its features from these.

    Attributes:
        encoders: The model's, by domain, with the target last.
        ratings: By domain, for the domains that count and in which one of the users has a rating.
        entries: The same ratings as each encoder weighs them: rows of the paper's X.
        variates: Their canonical variates, X · M·Wx.
        counts: Users × the encoders' domains: how many ratings have an entry.
        weights: Users × the encoders' domains: how much each domain counts for each user.
        tallies: For those of the domains that have events, what each entry of `ratings` sums up.
        history: Their latest ratings in order of time, if the model follows time.
    """

    encoders: Mapping[str, Encoder]
    ratings: Mapping[str, Rows]
    entries: Mapping[str, Rows]
    variates: Mapping[str, Matrix]
    counts: Matrix
    weights: Matrix
    tallies: Mapping[str, EventTally] = field(default_factory=dict)
    history: History | None = None

    @classmethod
    def of(
        cls, ratings: Mapping[str, Rows], count: int, encoders: Mapping[str, Encoder], blend: DomainWeights
    ) -> Self:
        """Encodes the collapsed `ratings` of `count` users with the `encoders`, and weighs
        their domains by `blend`.

        Domains that have no encoder are passed over.
        """
        used, entries, variates = {}, {}, {}
        counts = np.zeros((count, len(encoders)), np.float32)
        for place, (domain, encoder) in enumerate(encoders.items()):
            if domain in ratings and len(ratings[domain].items):
                used[domain] = ratings[domain]
                entries[domain], counts[:, place] = encoder.weighting.weigh(used[domain])
                variates[domain] = encoder.project(entries[domain])
        return cls(encoders, used, entries, variates, counts, blend.weights(counts))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def latest(self) -> Vector:
        """The hour of each user's latest rating, or 0 if the model takes no notice of times."""
        return np.zeros(len(self), np.float32) if self.history is None else self.history.latest_hours()

    def weight(self, domain: str) -> Vector:
        """Returns how much the `domain` counts for each user."""
        return self.weights[:, list(self.encoders).index(domain)]

    def blank(self) -> "EncodedUsers":
        """Returns the same users as if every entry were 0, but with the same weights: what
        owes nothing to them.
        """
        ratings = dict.fromkeys(self.ratings, Rows.empty(len(self)))
        variates = {domain: self.encoders[domain].project(rows) for domain, rows in ratings.items()}
        return EncodedUsers(self.encoders, ratings, ratings, variates, self.counts, self.weights)


@dataclass(frozen=True, slots=True)
class UserVectors:
    """All that scoring needs to know of some users.

    Attributes:
        vectors: The dense terms' features, side by side.
        sparse: Each sparse term's features.
        weights: How much each of the model's domains counts.
        seen: The target's items that their lists leave out. The values mean nothing.
        rating_features: What the rating predictor needs.
        averages: The rating to predict for an item that the model lacks.
        latest: See `EncodedUsers.latest`.
    """

    vectors: Matrix
    sparse: Sequence[Rows]
    weights: Matrix
    seen: Rows
    rating_features: Matrix
    averages: Vector
    latest: Vector

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, users: Sequence[int]) -> "UserVectors":
        """Returns only the `users` with these numbers, in this order."""
        rows = np.asarray(users, np.int64)
        return UserVectors(
            self.vectors[rows],
            [each.take(rows) for each in self.sparse],
            self.weights[rows],
            self.seen.take(rows),
            self.rating_features[rows],
            self.averages[rows],
            self.latest[rows],
        )

    def pack(self) -> list[bytes]:
        """Returns each user's bytes for a cache: the sizes, the row of every table, and
        then the sparse rows.
        """
        tables, sparse = (self.vectors, self.weights, self.rating_features), [self.seen, *self.sparse]
        header = _HEADER.pack(*(table.shape[1] for table in tables), len(sparse))
        sizes = np.column_stack([rows.sizes for rows in sparse]).astype(np.int32).view(np.float32)
        dense = np.concatenate([*tables, self.averages[:, None], self.latest[:, None], sizes], axis=1)
        packed = [[header, row.tobytes()] for row in dense]
        for rows in sparse:
            for parts, (first, stop) in zip(packed, pairwise(rows.indptr.tolist()), strict=True):
                parts += rows.items[first:stop].tobytes(), rows.values[first:stop].tobytes()
        return [b"".join(parts) for parts in packed]

    @classmethod
    def unpack(cls, packed: Sequence[bytes]) -> Self:
        """Returns the users that `pack` `packed` for one model. The kernels trust the bytes unchecked."""
        edges = [0, *accumulate(_HEADER.unpack_from(packed[0]))]
        words = [np.frombuffer(each, np.float32, offset=_HEADER.size) for each in packed]
        dense = np.array([each[: edges[-1] + 2] for each in words])
        by_user = []
        for each, sizes in zip(words, dense[:, edges[-2] + 2 :].view(np.int32).tolist(), strict=True):
            starts = accumulate((2 * size for size in sizes), initial=edges[-1] + 2)
            spans = (
                (first, first + size, first + 2 * size) for first, size in zip(starts, sizes, strict=False)
            )
            by_user.append([(each[first:mid].view(np.int32), each[mid:stop]) for first, mid, stop in spans])
        seen, *sparse = map(Rows.stack, zip(*by_user, strict=True))
        vectors, weights, features = (dense[:, first:stop].copy() for first, stop in pairwise(edges[:-1]))
        return cls(vectors, sparse, weights, seen, features, dense[:, edges[-2]], dense[:, edges[-2] + 1])
