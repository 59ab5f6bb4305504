"""Asks the model, and names the items in its answers."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cdlcca.estimator.ids import Items, as_list, item_name
from cdlcca.estimator.learning import Learnt
from cdlcca.estimator.people import People
from cdlcca.estimator.warning import warn
from cdlcca_models import NO_ITEM, Rows
from cdlcca_models.kernels.arrays import Codes, Mask, Matrix
from cdlcca_models.kernels.threads import own_threads
from cdlcca_store import InvalidError

_USERS_PER_BATCH = 10_000


def allowed_items(learnt: Learnt, exclude: Items, candidates: Items | None) -> Mask:
    model = learnt.fitted.model
    allowed = model.known.copy()
    if candidates is not None:
        codes = _codes(learnt, as_list(candidates))
        if len(codes) and (codes == NO_ITEM).all():
            warn("The fit saw none of the candidates, so the list is empty.")
        allowed &= np.isin(np.arange(model.size), codes)
    excluded = _codes(learnt, [] if exclude is None else as_list(exclude))
    allowed[excluded[excluded != NO_ITEM]] = False
    return allowed


def top(learnt: Learnt, rows: Mapping[str, Rows], count: int, k: int, allowed: Mask) -> pd.DataFrame:
    """`user` is the number of the user's row."""
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise InvalidError(f"k must be a whole number of at least 1, not {k!r}.")
    model = learnt.fitted.model
    users = model.encode(rows, count)
    items, scores = model.top(users, min(int(k), model.size), allowed)
    filled = owners, places = np.nonzero(items != NO_ITEM)
    return pd.DataFrame(
        {
            "user": owners,
            "rank": places + 1,
            "item": learnt.catalogues[learnt.target].labels.take(items[filled]),
            "score": scores[filled],
            "rating": model.ratings(users, items)[filled],
        }
    )


def top_of_each(learnt: Learnt, people: People, k: int, allowed: Mask) -> pd.DataFrame:
    labels, batches = people.labels(), []
    in_order = labels.argsort()
    with own_threads():
        for some in np.array_split(in_order, len(people) // _USERS_PER_BATCH + 1):
            rows = {domain: each.take(some) for domain, each in people.rows.items()}
            batch = top(learnt, rows, len(some), k, allowed)
            batches.append(batch.assign(user=labels.take(some[batch["user"].to_numpy()])))
    return pd.concat(batches, ignore_index=True)


def predictions(learnt: Learnt, rows: Mapping[str, Rows], items: Items) -> pd.DataFrame:
    model, asked = learnt.fitted.model, as_list(items)
    user, codes = model.encode(rows), _codes(learnt, asked)[np.newaxis]
    scores, ratings = model.scores(user, codes)[0], model.ratings(user, codes)[0]
    return pd.DataFrame({"item": asked, "score": scores, "rating": ratings, "known": ~np.isnan(scores)})


def variates(learnt: Learnt, domain: str, rows: Rows) -> Matrix:
    encoder = learnt.fitted.model.encoders.get(domain)
    return encoder.encode(rows) if encoder else np.empty((len(rows), 0), np.float32)


def weighed(learnt: Learnt, domain: str, rows: Rows) -> tuple["pd.Series[Any]", float]:
    model = learnt.fitted.model
    entries = model.encoders[domain].view.entries(rows) if domain in model.domains else Rows.empty(1)
    weights = dict(zip(model.domains, model.encode({domain: rows}).weights[0].tolist(), strict=True))
    x = pd.Series(entries.values, learnt.catalogues[domain].labels.take(entries.items))
    return x, weights.get(domain, 0.0)


def _codes(learnt: Learnt, items: list[Any]) -> Codes:
    return learnt.catalogues[learnt.target].codes(map(item_name, items))
