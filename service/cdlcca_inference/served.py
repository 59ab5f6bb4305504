"""A model as it is served: the store may have moved on since it was trained."""

from collections.abc import Collection, Mapping

from cdlcca_models import Rows, UserVectors
from cdlcca_models.recommending import Recommender


class ServedRecommender(Recommender):
    """A `Recommender` that takes ratings as the store keeps them."""

    def readable(self, ratings: Mapping[int, Rows]) -> dict[str, Rows]:
        """`ratings` by the model's names in place of ids. A domain that was made anew has another id."""
        return {name: ratings[number] for name, number in self.model.domains.items() if number in ratings}

    def encode(
        self, ratings: Mapping[int, Rows], count: int = 1, only: Collection[str] | None = None
    ) -> UserVectors:
        """The vectors of `count` users from their `ratings`, by domain id. `only` is as in `Model.encode`."""
        return self.model.encode(self.readable(ratings), count, only)
