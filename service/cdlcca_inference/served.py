"""A model as it is served: the store may have moved on since it was trained."""

from collections.abc import Collection, Mapping

import numpy as np

from cdlcca_inference.loading import LoadedModel
from cdlcca_models import Explanation, Rows, UserVectors
from cdlcca_models.kernels.arrays import CodeTable, Matrix
from cdlcca_models.recommending import Catalogue, Recommender
from cdlcca_store import Domain, times

_Ends = tuple[float, float] | None


class ServedRecommender(Recommender):
    """A `Recommender` that takes and gives ratings as the store keeps them.

    Where an import has replaced a domain's scale since the training, ratings are carried over between the two
    scales, end to end. A scale that was only widened still means what it did, and is left alone.

    Args:
        loaded: The model.
        catalogue: Its target's items.
        domains: The store's domains as they are now.

    Attributes:
        revision: Changes whenever a refresh changes the model's scores. It is 0 as trained.
        as_of: The time of the latest rating that the model's trends include, or None if it has none.
        encoding: Changes whenever `encode` would make something else of the same ratings.
        needs_times: Whether the ratings' times are worth reading for this model.
    """

    def __init__(self, loaded: LoadedModel, catalogue: Catalogue, domains: Mapping[str, Domain]) -> None:
        super().__init__(loaded.model, catalogue)
        self.domains, trained = domains, times.from_datetime(loaded.record.created)
        self._new_scales: dict[str, _Ends] = {
            name: (domain.scale.low, domain.scale.high) if domain.scale else None
            for name, domain in domains.items()
            if self.model.domains.get(name) == domain.id and domain.rescaled > trained
        }
        state = loaded.state
        self.revision = state.revision if state else 0
        self.as_of = times.to_datetime(state.as_of) if state and state.as_of is not None else None
        # New trends change no user's vector, so the cache outlasts them.
        parts = [name for kind, name in state.parts.items() if kind != "live"] if state else []
        self.encoding = f"{self.model.name} {parts} {list(self.model.terms)} {self._new_scales}"
        has_events = any(each.event_weights is not None for each in self.model.feedback.values())
        self.needs_times = self.model.follows_time or has_events

    @property
    def predicts_ratings(self) -> bool:
        """False also where the target has lost its scale since the training."""
        return super().predicts_ratings and self._new_scales.get(self.model.target, ()) is not None

    def encode(
        self,
        ratings: Mapping[int, Rows],
        count: int = 1,
        only: Collection[str] | None = None,
        include_seen: bool = False,
    ) -> UserVectors:
        """Encodes users as `Model.encode` does, but takes their `ratings` by domain id."""
        return self.model.encode(self.readable(ratings), count, only, include_seen)

    def ratings(self, users: UserVectors, items: CodeTable) -> Matrix:
        """Returns the predicted ratings of `items`, which has a row for each of the
        `users`, on today's scale.
        """
        predicted, target = super().ratings(users, items), self.model.target
        if target in self._new_scales:
            return _carried(predicted, self.model.scales[target], self._new_scales[target])
        return predicted

    def explain_stored(
        self, ratings: Mapping[int, Rows], item: int, only: Collection[str] | None
    ) -> Explanation | None:
        """Explains an `item` as `explain` does, for `ratings` by domain id.

        Each reason shows its rating as it is stored.
        """
        found = self.explain(self.readable(ratings), item, only)
        stored = {
            (name, code): value
            for name in self._new_scales
            if (rows := ratings.get(self.model.domains[name]))
            for code, value in zip(rows.items.tolist(), rows.values.tolist(), strict=True)
        }
        if found and stored:
            found.because[:] = (
                each._replace(rating=stored.get(each[:2], each.rating)) for each in found.because
            )
        return found

    def readable(self, ratings: Mapping[int, Rows]) -> dict[str, Rows]:
        """Returns `ratings`, which are by domain id, by the model's domain names and on its scales.

        A domain that was deleted and made again has another id, and so is left out.
        """
        named = {name: ratings[number] for name, number in self.model.domains.items() if number in ratings}
        for name in self._new_scales.keys() & named.keys():
            values = _carried(named[name].values, self._new_scales[name], self.model.scales[name])
            named[name] = named[name].with_values(values)
        return named


def _carried(values: Matrix, before: _Ends, after: _Ends) -> Matrix:
    """Where either scale is missing or unknown there is no value, which as a rating means only "seen"."""
    if before is None or after is None:
        return np.full_like(values, np.nan)
    return np.interp(values, before, after).astype(np.float32)
