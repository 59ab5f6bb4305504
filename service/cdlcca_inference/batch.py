"""Recommendations for many users at once, as Arrow batches."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cdlcca_inference.profiles import as_rows
from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.stored_users import OnProgress, StoredUsers
from cdlcca_models import Rows
from cdlcca_models.recommending import OptionError, Options
from cdlcca_models.recommending.recommender import check_options
from cdlcca_store import InvalidError, Store

SCHEMA = pa.schema(
    {
        "user": pa.string(),
        "rank": pa.int32(),
        "item": pa.string(),
        "score": pa.float32(),
        "rating": pa.float32(),
    }
)

_ROWS_PER_BATCH = 50_000


@dataclass
class BatchRecommender:
    """Gives the answers of `GET /recommend` as rows of `SCHEMA`.

    Attributes:
        store: Where the users' ratings are.
        recommender: The target's.
        options: The page, the filters and the re-ranking.
        only: The domains whose ratings count, or None for all.
        excluded: By user, more items to leave out.
    """

    store: Store
    recommender: ServedRecommender
    options: Options
    only: Collection[str] | None = None
    excluded: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            check_options(self.options, self.recommender)  # before a header is written
        except OptionError as error:
            raise InvalidError(str(error)) from None
        catalogue = self.recommender.catalogue
        self._item_names = pa.array(catalogue.names.take(range(catalogue.size)), pa.string())

    def for_users(self, users: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The lists of these `users`, in this order."""
        for user in users:
            profiles = self.store.ratings.profiles(user, times=self.recommender.needs_times)
            yield self._batch([user], as_rows(profiles))

    def for_everyone(self, on_progress: OnProgress = lambda done: None) -> Iterator[pa.RecordBatch]:
        """The list of each user with a rating, in order of id. `on_progress` gets the share that is done."""
        size = _ROWS_PER_BATCH // (self.options.offset + self.options.k)
        return StoredUsers(self.store, times=self.recommender.needs_times).map(self._batch, size, on_progress)

    def _batch(self, users: list[str], ratings: Mapping[int, Rows]) -> pa.RecordBatch:
        vectors, excluded = self.recommender.encode(ratings, len(users), self.only), None
        if self.excluded:
            codes = (self.recommender.catalogue.codes(self.excluded.get(user, ())) for user in users)
            excluded = Rows.stack([(each, np.zeros(len(each), np.float32)) for each in codes])
        page = self.recommender.recommend(vectors, self.options, excluded)
        filled = rows, places = np.nonzero(page.items >= 0)
        columns = [
            pa.DictionaryArray.from_arrays(rows.astype(np.int32), pa.array(users, pa.string())),
            (places + self.options.offset + 1).astype(np.int32),
            pa.DictionaryArray.from_arrays(page.items[filled], self._item_names),
            pa.array(page.scores[filled], from_pandas=True),  # so that NaN becomes null
            pa.array(page.ratings[filled], from_pandas=True),
        ]
        return pa.record_batch(columns, SCHEMA.names)
