"""Asks the recommender, and names the items in its answers."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cdlcca.arguments import Items
from cdlcca.estimator.learning import Learnt
from cdlcca.estimator.people import UserRatings
from cdlcca.estimator.reading import Reading, for_domain
from cdlcca.estimator.tables import frame_columns
from cdlcca.estimator.warning import warn
from cdlcca.options import as_list, item_name
from cdlcca_models import NO_ITEM, Reason, Rows
from cdlcca_models.kernels.arrays import Matrix
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.recommending import Options, Page
from cdlcca_models.recommending.audience import audience_scores, batch_size, likeliest_users, narrowed
from cdlcca_store import InvalidError
from cdlcca_store.errors import quoted
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.files.roles import ITEM, RATING_ROLES, USER

ENTRY = ["item", "score", "rating"]

_USERS_PER_BATCH = 10_000
_PAIRS_PER_ROW = 64

Only = set[str] | None


class ScoreParts(NamedTuple):
    """The parts of one item's score. The `baseline` and the contributions add up to the `score`."""

    score: float
    baseline: float
    because: pd.DataFrame  # domain, item, rating, contribution, disliked and event; the largest part first


def top(learnt: Learnt, rows: Mapping[str, Rows], count: int, options: Options, only: Only) -> pd.DataFrame:
    """Lists some users' top items.

    Args:
        learnt: The fit.
        rows: The users' ratings, by domain.
        count: How many users there are.
        options: The page, the filters and the re-ranking.
        only: The domains whose ratings count, or None for all.

    Returns:
        The lists as one frame, whose column `user` is the number of the user's row.
    """
    users = learnt.fitted.model.encode(rows, count, only, options.include_seen)
    return _frame(learnt, learnt.recommender.recommend(users, _bounded(learnt, options)), options.offset)


def top_of_each(learnt: Learnt, people: UserRatings, options: Options, only: Only) -> pd.DataFrame:
    """Returns the lists of all the `people`, as `top` does, but labelled and sorted by user id."""
    labels, batches = people.labels(), []
    in_order = labels.argsort()
    with own_threads():
        for some in np.array_split(in_order, len(people) // _USERS_PER_BATCH + 1):
            batch = top(learnt, people.rows_of(some), len(some), options, only)
            batches.append(batch.assign(user=labels.take(some[batch["user"].to_numpy()])))
    return pd.concat(batches, ignore_index=True)


def similar(
    learnt: Learnt, basket: Mapping[str, Items], own: Mapping[str, Rows], options: Options
) -> pd.DataFrame:
    """Lists the target's items that go with a basket.

    Args:
        learnt: The fit.
        basket: Item ids, by domain.
        own: One user's ratings by domain, whose items are left out.
        options: The page, the filters and the re-ranking.

    Returns:
        The columns `item`, `score` and `rating`, best first.
    """
    codes = {}
    for domain, items in basket.items():
        found = learnt.vocabularies[domain].catalogue.codes(map(item_name, named := as_list(items)))
        if len(basket) == len(named) == 1:  # one item alone must be known, as in GET /similar
            _code(learnt, domain, *named)
        codes[domain] = np.unique(found[found != NO_ITEM])
    user = learnt.fitted.model.encode(own, include_seen=options.include_seen)
    page, placed = learnt.recommender.similar(codes, _bounded(learnt, options), user)
    if not placed:
        warn("The model can place none of these items, so this is the popular list.")
    return _frame(learnt, page, options.offset)[ENTRY]


def audiences(learnt: Learnt, people: UserRatings, items: Items, k: int) -> pd.DataFrame:
    """Returns, for each of the `items`, the `k` likeliest of the `people`."""
    codes = np.array(list(dict.fromkeys(_scored(learnt, item) for item in as_list(items))), np.int32)
    model = narrowed(learnt.fitted.model, codes)
    everyone = np.array_split(np.arange(len(people)), len(people) // batch_size(codes) + 1)
    with own_threads():
        users = (model.encode(people.rows_of(some), len(some)) for some in everyone)
        numbers, scores = likeliest_users(
            (audience_scores(model, each, codes) for each in users), len(codes), k
        )
    filled = owners, places = np.nonzero(np.isfinite(scores))
    return pd.DataFrame(
        {
            "item": learnt.vocabularies[learnt.target].labels.take(codes[owners]),
            "rank": places + 1,
            "user": people.labels().take(numbers[filled]),
            "score": scores[filled],
        }
    )


def explanation(learnt: Learnt, rows: Mapping[str, Rows], item: Hashable, only: Only) -> ScoreParts:
    """Splits one user's score for an item among their ratings.

    Args:
        learnt: The fit.
        rows: The user's ratings, by domain.
        item: The item's id.
        only: The domains whose ratings count, or None for all.

    Returns:
        The score and its parts.
    """
    found = learnt.recommender.explain(rows, _scored(learnt, item), only)
    assert found is not None
    reasons = []
    for each in found.because:
        vocabulary = learnt.vocabularies[each.domain]
        event = [None, *vocabulary.events][each.event]
        reasons.append(each._asdict() | {"item": vocabulary.labels[each.item], "event": event})
    because = pd.DataFrame(reasons, columns=list(Reason._fields))
    return ScoreParts(found.score, found.baseline, because)


def pair_predictions(
    learnt: Learnt, people: UserRatings, frame: pd.DataFrame, reading: Reading, only: Only
) -> pd.DataFrame:
    """Predicts the pairs of a user and an item in a frame.

    Args:
        learnt: The fit.
        people: The users' ratings. Someone who is not among them is scored as a new user.
        frame: The pairs.
        reading: Which of its columns are the user and the item.
        only: The domains whose ratings count, or None for all.

    Returns:
        The pairs, with the columns `score`, `rating` and `known` added.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InvalidError("Give the pairs as a data frame with a column of users and one of items.")
    columns = frame_columns(frame)
    roles = Columns(RATING_ROLES, ReadOptions(for_domain(learnt.target, reading.get("columns"))))
    places = roles.of_names([name for name, _ in columns]).positions
    pairs = pd.DataFrame({role.name: columns[places[role]][1].array for role in (USER, ITEM)}, frame.index)
    which, users = pd.factorize(pairs["user"], use_na_sentinel=False)
    found = pd.Index(people.names.to_pylist()).get_indexer(
        pd.Index([item_name(user) for user in as_list(users)])
    )
    # One more row, an empty one, stands for everyone who has no ratings.
    rows = {
        domain: replace(each, indptr=np.pad(each.indptr, (0, 1), "edge"))
        for domain, each in people.rows.items()
    }
    return predictions(learnt, rows, pairs, np.where(found < 0, len(people), found)[which], only)


def predictions(
    learnt: Learnt, rows: Mapping[str, Rows], pairs: pd.DataFrame, owners: ArrayLike, only: Only
) -> pd.DataFrame:
    """Predicts some pairs of a user and an item.

    Args:
        learnt: The fit.
        rows: The users' ratings, by domain.
        pairs: A frame with a column `item`.
        owners: For each pair, the number of its user's row.
        only: The domains whose ratings count, or None for all.

    Returns:
        The pairs, with the columns `score`, `rating` and `known` added.
    """
    which, items = pd.factorize(pairs["item"], use_na_sentinel=False)
    codes = learnt.recommender.catalogue.codes(map(item_name, as_list(items)))[which]
    # The model takes a table with a user in each row, so a user with many pairs gets several rows.
    users = pd.Series(owners, dtype=np.int64)
    turn, column = np.divmod(users.groupby(users).cumcount().to_numpy(), _PAIRS_PER_ROW)
    _, first, row = np.unique(users * len(users) + turn, return_index=True, return_inverse=True)
    table = np.full((len(first), column.max(initial=0) + 1), NO_ITEM, np.int32)
    table[row, column] = codes
    scores, ratings = np.empty((2, *table.shape), np.float32)
    for start in range(0, len(table), _USERS_PER_BATCH):
        some = slice(start, start + _USERS_PER_BATCH)
        theirs = {
            domain: each.take(np.asarray(users, np.int64)[first[some]]) for domain, each in rows.items()
        }
        vectors = learnt.fitted.model.encode(theirs, len(table[some]), only)
        _, scores[some], ratings[some] = learnt.recommender.predict(vectors, table[some])
    found = scores[row, column]
    return pairs.assign(score=found, rating=ratings[row, column], known=~np.isnan(found))


def variates(learnt: Learnt, domain: str, rows: Rows) -> Matrix:
    """Returns the canonical variates of users' `rows` in a `domain`. A source left out has none."""
    encoder = learnt.fitted.model.encoders.get(domain)
    return encoder.encode(rows) if encoder else np.empty((len(rows), 0), np.float32)


def weighed(learnt: Learnt, domain: str, rows: Rows) -> tuple["pd.Series[Any]", float]:
    """Returns one user's weighted `rows` in a `domain` by item, and the weight that the domain gets."""
    model = learnt.fitted.model
    entries = model.encoders[domain].weighting.entries(rows) if domain in model.domains else Rows.empty(1)
    weights = dict(zip(model.domains, model.encode({domain: rows}).weights[0].tolist(), strict=True))
    x = pd.Series(entries.values, learnt.vocabularies[domain].labels.take(entries.items))
    return x, weights.get(domain, 0.0)


def _code(learnt: Learnt, domain: str, item: Hashable) -> int:
    (code,) = learnt.vocabularies[domain].catalogue.codes([item_name(item)])
    if code == NO_ITEM:
        raise InvalidError(f"There is no item {quoted(item)} in {domain}.")
    return int(code)


def _scored(learnt: Learnt, item: Hashable) -> int:
    if not learnt.recommender.has_score(code := _code(learnt, learnt.target, item)):
        raise InvalidError(f"The model has no score for the item {quoted(item)}.")
    return code


def _bounded(learnt: Learnt, options: Options) -> Options:
    """The options with a page no larger than the catalogue, since the estimator sets no limit on it."""
    catalogue = learnt.recommender.catalogue
    if options.candidates and (catalogue.codes(options.candidates) == NO_ITEM).all():
        warn("The fit saw none of the candidates, so the list is empty.")
    return options.within(catalogue.size)


def _frame(learnt: Learnt, page: Page, offset: int) -> pd.DataFrame:
    filled = owners, places = np.nonzero(page.items != NO_ITEM)
    return pd.DataFrame(
        {
            "user": owners,
            "rank": places + offset + 1,
            "item": learnt.vocabularies[learnt.target].labels.take(page.items[filled]),
            "score": page.scores[filled],
            "rating": page.ratings[filled],
        }
    )
