"""The stored users who are likeliest to pick each of some items, as Arrow batches."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.stored_users import OnProgress, StoredUsers
from cdlcca_models.recommending.audience import audience_scores, batch_size, likeliest_users, narrowed
from cdlcca_store import NotFoundError, Store
from cdlcca_store.errors import quoted

SCHEMA = pa.schema({"item": pa.string(), "rank": pa.int32(), "user": pa.string(), "score": pa.float32()})


def audiences(
    store: Store, recommender: ServedRecommender, items: Sequence[str], k: int, on_progress: OnProgress
) -> Iterator[pa.RecordBatch]:
    """Scores every user for each item, and leaves out those who have it.

    Args:
        store: Where the users' ratings are.
        recommender: That of the items' domain.
        items: Distinct ids. A hidden item is allowed, since an audience is often wanted before a launch.
        k: The most users for each item.
        on_progress: Gets the share that is done.

    Returns:
        A batch of `SCHEMA` for each item, best first.
    """
    model, codes = recommender.model, recommender.catalogue.codes(items)
    for item, code in zip(items, codes.tolist(), strict=True):
        if code < 0:
            raise NotFoundError(f"There is no item {quoted(item)} in {model.target}.")
        if not recommender.has_score(code):
            raise NotFoundError(
                f"The model has no score for the item {quoted(item)} yet. "
                "Describe it with cdlcca import-items, and then run cdlcca refresh or cdlcca train."
            )
    users, model = StoredUsers(store, times=recommender.needs_times), narrowed(model, codes)
    batches = users.map(
        lambda some, ratings: audience_scores(
            model, model.encode(recommender.readable(ratings), len(some)), codes
        ),
        batch_size(codes),
        on_progress,
    )
    found = zip(items, *likeliest_users(batches, len(items), k), strict=True)
    ids = pa.array(users.ids, pa.string())

    def rows(item: str, numbers: np.ndarray, scores: np.ndarray) -> pa.RecordBatch:
        count = int(np.isfinite(scores).sum())
        ranks = np.arange(1, count + 1, dtype=np.int32)
        return pa.record_batch(
            [pa.repeat(item, count), ranks, ids.take(numbers[:count]), scores[:count]], SCHEMA
        )

    return (rows(*each) for each in found)
