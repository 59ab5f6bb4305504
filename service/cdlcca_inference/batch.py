"""Recommendations for many users at once, as Arrow batches."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from cdlcca_inference.arms import Assigner, Assignment
from cdlcca_inference.exclusions import Exclusions
from cdlcca_inference.profiles import as_rows
from cdlcca_inference.stored_users import OnProgress, StoredUsers
from cdlcca_models import Rows
from cdlcca_models.recommending import OptionError, Options
from cdlcca_models.recommending.mixing import MixedPage, recommend_across
from cdlcca_models.recommending.recommender import check_options
from cdlcca_store import InvalidError, Store

_COLUMNS = {
    "user": pa.string(),
    "rank": pa.int32(),
    "item": pa.string(),
    "score": pa.float32(),
    "rating": pa.float32(),
}
_ARMS = (None, "active", "control")
_ROWS_PER_BATCH = 50_000


class BatchRecommender:
    """Gives the answers of `GET /recommend` as rows of `schema`.

    Args:
        store: Where the users' ratings are.
        assigner: Knows the targets, and what answers each user in them.
        options: The page, the filters and the re-ranking.
        excluded: More items to leave out for some users.

    Attributes:
        schema: It has a `domain` if there are several targets, and an `arm` if one of them has an experiment.
    """

    def __init__(
        self, store: Store, assigner: Assigner, options: Options, excluded: Exclusions | None = None
    ) -> None:
        self._store, self._assigner, self._options, self._excluded = store, assigner, options, excluded
        active = [each.recommender for each in assigner.assign([None] * len(assigner.experiments))]
        controls = assigner.assign(["control" if each else None for each in assigner.experiments])
        try:
            check_options(options, *active)  # before a header is written
        except OptionError as error:
            raise InvalidError(str(error)) from None
        self._targets = [each.model.target for each in active]
        self._needs_times = len(active) > 1 or active[0].needs_times or controls[0].recommender.needs_times
        # Every target's names stand end to end, so that one dictionary serves the column of items.
        catalogues = [each.catalogue for each in active]
        self._names = pa.array([name for each in catalogues for name in each.names.take(range(each.size))])
        self._starts = np.cumsum([0, *(each.size for each in catalogues)], dtype=np.int32)
        more = ["domain"] * (len(active) > 1) + ["arm"] * any(assigner.experiments)
        self.schema = pa.schema(_COLUMNS | dict.fromkeys(more, pa.string()))

    def for_users(self, users: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Yields the lists of these `users`, in this order."""
        for user in users:
            yield self._batch([user], as_rows(self._store.ratings.profiles(user, times=self._needs_times)))

    def for_everyone(self, on_progress: OnProgress = lambda done: None) -> Iterator[pa.RecordBatch]:
        """Returns the list of each user with a rating, in order of id.

        `on_progress` gets the share that is done.
        """
        size = _ROWS_PER_BATCH // max(self._options.offset + self._options.k, 10)
        return StoredUsers(self._store, times=self._needs_times).map(self._batch, size, on_progress)

    def _batch(self, users: list[str], ratings: Mapping[int, Rows]) -> pa.RecordBatch:
        items, domains, arms = np.empty((3, len(users), self._options.k), np.int32)
        scores, predicted = np.empty((2, *items.shape), np.float32)
        for places, assignments in self._assigner.groups(users):
            some = np.asarray(places)
            theirs = {number: rows.take(some) for number, rows in ratings.items()}
            page = self._page(assignments, [users[place] for place in places], theirs)
            items[some], scores[some], predicted[some], domains[some] = page
            arms[some] = np.array([_ARMS.index(each.arm) for each in assignments])[page.domains]
        filled = rows, ranks = np.nonzero(items >= 0)
        coded = pa.DictionaryArray.from_arrays
        columns = {
            "user": coded(rows.astype(np.int32), pa.array(users, pa.string())),
            "rank": (ranks + self._options.offset + 1).astype(np.int32),
            "item": coded(items[filled] + self._starts[domains[filled]], self._names),
            "score": pa.array(scores[filled], from_pandas=True),  # so that NaN becomes null
            "rating": pa.array(predicted[filled], from_pandas=True),
            "domain": coded(domains[filled], self._targets),
            "arm": coded(arms[filled] - 1, _ARMS[1:], mask=arms[filled] == 0),
        }
        return pa.record_batch({name: columns[name] for name in self.schema.names})

    def _page(
        self, assignments: list[Assignment], users: list[str], ratings: Mapping[int, Rows]
    ) -> MixedPage:
        targets = []
        for each in assignments:
            excluded = self._excluded.rows(users, each.recommender) if self._excluded else None
            targets.append(each.target(ratings, len(users), self._options, excluded))
        if len(targets) > 1:
            return recommend_across(targets)
        (only,) = targets
        page = only.recommender.recommend(only.users, only.options, only.excluded)
        return MixedPage(*page, np.zeros_like(page.items))
