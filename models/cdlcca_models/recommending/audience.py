"""The other way round from a list: for each of some items, the users with the highest scores."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cdlcca_models.kernels.arrays import Codes, CodeTable, Matrix
from cdlcca_models.model import Model
from cdlcca_models.users import UserVectors

_SCORES_PER_BATCH = 500_000
_LARGEST_BATCH = 5000  # users


def batch_size(items: Codes) -> int:
    """Returns how many users to score at once for these `items`."""
    return int(np.clip(_SCORES_PER_BATCH // max(len(items), 1), 1, _LARGEST_BATCH))


def narrowed(model: Model, items: Codes) -> Model:
    """Returns a `model` that scores these `items` as before, with no work on other links or on ratings."""
    sparse = {name: each.where(np.isin(each.items, items)) for name, each in model.ranker.sparse.items()}
    return replace(model, ranker=replace(model.ranker, sparse=sparse), predictor=None)


def audience_scores(model: Model, users: UserVectors, items: Codes) -> Matrix:
    """Returns a `model`'s scores as distinct `items` × `users`, with −∞ where the user has
    the item already.
    """
    scores = model.scores(users, np.tile(items, (len(users), 1)))
    theirs = np.flatnonzero(np.isin(users.seen.items, items, kind="table"))
    order = np.argsort(items)
    rows = np.searchsorted(users.seen.indptr, theirs, "right") - 1
    scores[rows, order[np.searchsorted(items[order], users.seen.items[theirs])]] = -np.inf
    return scores.T


def likeliest_users(batches: Iterable[Matrix], count: int, k: int) -> tuple[CodeTable, Matrix]:
    """Keeps each item's best users, in memory that does not grow with the number of users.

    Args:
        batches: What `audience_scores` gives for one run of users after another.
        count: The number of items.
        k: How many users to keep for each.

    Returns:
        The users' numbers and their scores, each of items × at most `k`, best first. A tie goes to the
        earlier user, and a score of −∞ marks a place that nobody fills.
    """
    users, scores, first = [np.empty((count, 0), np.int32)], [np.empty((count, 0), np.float32)], 0

    def keep_best() -> None:
        all_users, all_scores = np.hstack(users), np.hstack(scores)
        best = np.argsort(-all_scores, axis=1, kind="stable")[:, :k]
        users[:], scores[:] = (
            [np.take_along_axis(all_users, best, 1)],
            [np.take_along_axis(all_scores, best, 1)],
        )

    for batch in batches:
        # Only those who beat an item's k-th user so far need sorting by score.
        beats = batch > (scores[0][:, -1:] if scores[0].shape[1] == k else -np.inf)
        columns = np.argsort(~beats, axis=1, kind="stable")[:, : beats.sum(1).max(initial=0)]
        users.append((first + columns).astype(np.int32))
        scores.append(np.take_along_axis(batch, columns, 1))
        first += batch.shape[1]
        if sum(each.shape[1] for each in scores) >= 2 * k:
            keep_best()
    keep_best()
    return users[0], scores[0]
