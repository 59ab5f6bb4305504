"""Adds ratings to a window, for a caller who has only the new ones and no store of whole histories."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.data.history import dates
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.model import Model
from cdlcca_models.trends.window import Window, update


def extend(model: Model, window: Window, raters: NDArray[np.uint64], ratings: Mapping[str, Rows]) -> Window:
    """Adds the `ratings` to what the `window` holds of the `raters`, where `update` would replace it.

    Repeats add nothing.
    """
    held, merged = np.isin(window.raters, raters), {}
    order = np.argsort(raters)
    places = order[np.searchsorted(raters, window.raters[held], sorter=order)]
    for name in model.domains:
        given = model.feedback[name].collapse(ratings.get(name, Rows.empty(len(raters))))
        if held.any():
            earlier = window.ratings[name].take(np.flatnonzero(held))
            owners = np.concatenate([places[earlier.owners], given.owners])
            given = _one_a_pair(Interactions.join([earlier, given]), owners, len(raters))
        merged[name] = given
    return update(model, window, raters, merged)


def _one_a_pair(entries: Interactions, owners: NDArray[np.integer], count: int) -> Interactions:
    """Of a user's two entries of an item the later stays, but a view does not undo a purchase."""
    times, strengths = dates(entries, ()), entries.strengths
    order = np.lexsort((times, entries.items, owners))
    pairs = owners[order].astype(np.int64) << 32 | entries.items[order]
    firsts, lasts = order[np.diff(pairs, prepend=-1) != 0], order[np.diff(pairs, append=-1) != 0]
    if strengths is not None:
        later = strengths[lasts]
        strengths = np.where(later < 0, later, np.maximum(strengths[firsts], later))
    indptr = np.searchsorted(owners[lasts], np.arange(count + 1))
    return Interactions(indptr, entries.items[lasts], entries.values[lasts], times[lasts], None, strengths)
