"""Recommendations for many users at once, as Arrow batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cdlcca_models import Rows
from cdlcca_models.kernels.threads import own_threads
from cdlcca_service.recommending.profiles import as_rows
from cdlcca_service.recommending.recommender import Recommender
from cdlcca_store import Store
from cdlcca_store.threads import map_ahead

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
    store: Store
    recommender: Recommender
    k: int

    def __post_init__(self) -> None:
        self._item_names = pa.array(self.recommender.catalogue.names, pa.string())

    def for_users(self, users: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return (self._batch([user], as_rows(self.store.ratings.profiles(user))) for user in users)

    def for_everyone(
        self, on_progress: Callable[[float], None] = lambda done: None
    ) -> Iterator[pa.RecordBatch]:
        """Each user with a rating in any domain, in order of id."""
        snapshot = self.store.ratings.snapshot()
        users, step = snapshot.users, _ROWS_PER_BATCH // self.k
        ratings = {
            each.domain.id: Rows(each.indptr, each.items, each.values) for each in snapshot.domains.values()
        }

        def batch_from(first: int) -> pa.RecordBatch:
            some = users[first : first + step]
            chosen = np.arange(first, first + len(some))
            return self._batch(some, {number: rows.take(chosen) for number, rows in ratings.items()})

        firsts = range(0, len(users), step)
        with own_threads(), map_ahead(batch_from, firsts, threads=2) as batches:
            for first, batch in zip(firsts, batches, strict=True):
                on_progress(first / len(users))
                yield batch

    def _batch(self, users: list[str], ratings: Mapping[int, Rows]) -> pa.RecordBatch:
        vectors = self.recommender.encode(ratings, len(users))
        page = self.recommender.rank(vectors, self.recommender.allowed(), self.k)
        filled = rows, places = np.nonzero(page.items >= 0)
        columns = [
            pa.DictionaryArray.from_arrays(rows.astype(np.int32), pa.array(users, pa.string())),
            (places + 1).astype(np.int32),
            pa.DictionaryArray.from_arrays(page.items[filled], self._item_names),
            pa.array(page.scores[filled], from_pandas=True),  # so that NaN becomes null
            pa.array(page.ratings[filled], from_pandas=True),
        ]
        return pa.record_batch(columns, SCHEMA.names)
