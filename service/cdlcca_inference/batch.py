"""Recommendations for many users at once, as Arrow batches."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cdlcca_inference.profiles import as_rows
from cdlcca_inference.served import ServedRecommender
from cdlcca_models import Rows
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.recommending import Options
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
        self._item_names = pa.array(self.recommender.catalogue.names, pa.string())

    def for_users(self, users: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The lists of these `users`, in this order."""
        return (self._batch([user], as_rows(self.store.ratings.profiles(user))) for user in users)

    def for_everyone(
        self, on_progress: Callable[[float], None] = lambda done: None
    ) -> Iterator[pa.RecordBatch]:
        """The list of each user with a rating, in order of id. `on_progress` gets the share that is done."""
        snapshot = self.store.ratings.snapshot(times=False)
        users, step = snapshot.users, _ROWS_PER_BATCH // (self.options.offset + self.options.k)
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
