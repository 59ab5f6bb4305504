"""The window: the bounded part of the ratings of which the live terms are a function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.data.history import among_latest, dates
from cdlcca_models.data.interactions import UNDATED, Interactions
from cdlcca_models.kernels.arrays import NO_ITEM, Mask, Positions
from cdlcca_models.kernels.rows import Rows, recode
from cdlcca_models.model import Model
from cdlcca_models.trends.clock import MOST_PICKS, crowded_out, latest_of

MOST_ENTRIES = 400_000  # in the histories of the latest raters
_MOST_NEW_ITEMS = 1000  # from one account

_COLUMNS: dict[str, Any] = {
    "indptr": np.int64,
    "items": np.int32,
    "values": np.float32,
    "times": np.int64,
    "strengths": np.float32,
}


@dataclass(frozen=True)
class Window:
    """The target's latest picks, the picks of items that a model lacks, and the latest raters' histories.

    Attributes:
        raters: An opaque number for each rater, in ascending order. They should be spread evenly, because
            the first raters are the ones kept where not all can be.
        ratings: By domain, with the target last. Each has times, and a row for each rater.
        trimmed: Whether picks were ever left out for want of room.
    """

    raters: NDArray[np.uint64]
    ratings: dict[str, Interactions]
    trimmed: bool = False

    @classmethod
    def empty(cls) -> Self:
        """Returns the window of no ratings."""
        return cls(np.empty(0, np.uint64), {})

    @property
    def depleted(self) -> bool:
        """Whether deletions have left it much shorter than a window built afresh would be."""
        return self.trimmed and len([*self.ratings.values()][-1].items) < MOST_PICKS // 2

    def before(self, time: int) -> Self:
        """Returns the window without the ratings from that `time` on."""
        earlier = {name: rows.where(dates(rows, ()) < time) for name, rows in self.ratings.items()}
        return replace(self, ratings=earlier)

    def rekeyed(self, raters: NDArray[np.uint64]) -> Self:
        """Returns the same window with these distinct numbers in place of its `raters`."""
        order = np.argsort(raters)
        ratings = {name: rows.take(order) for name, rows in self.ratings.items()}
        return replace(self, raters=raters[order], ratings=ratings)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Returns the window as named arrays, from which `from_arrays` makes it again."""
        found = {"raters": self.raters, "domains": np.array([*self.ratings], str)}
        for number, rows in enumerate(self.ratings.values()):
            columns = {f"{column}{number}": getattr(rows, column) for column in _COLUMNS}
            found |= {name: array for name, array in columns.items() if array is not None}
        return found | {"trimmed": np.array(self.trimmed)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Returns the window whose `arrays()` these are. Raises `ValueError` unless they are whole."""
        try:
            raters, names = arrays["raters"].astype(np.uint64, casting="no"), arrays["domains"].tolist()
            ratings = {name: _checked(arrays, number, len(raters)) for number, name in enumerate(names)}
            return cls(raters, ratings, bool(arrays["trimmed"]))
        except (KeyError, TypeError) as error:
            raise ValueError("These arrays are not a window's.") from error


def update(model: Model, window: Window, raters: NDArray[np.uint64], ratings: Mapping[str, Rows]) -> Window:
    """Replaces all that a window holds of some raters.

    Args:
        model: The model whose window it is.
        window: The window so far.
        raters: A distinct, opaque number for each.
        ratings: By domain, with a row for each of the raters: all that they have, as `Model.encode` takes it.
    """
    trends, others = model.trends, np.flatnonzero(~np.isin(window.raters, raters))
    assert trends is not None
    parts = [_shortened(model, ratings, len(raters), trends.reader.stamps)]
    if len(others):
        parts.append({name: rows.take(others) for name, rows in window.ratings.items()})
    joined = {name: Interactions.join([part[name] for part in parts]) for name in model.domains}
    everyone = np.concatenate([raters, window.raters[others]])
    new = _is_new(model, joined[model.target])
    fresh = trimmed(everyone, joined, new, dated=trends.weights is not None)
    return replace(fresh, trimmed=fresh.trimmed or window.trimmed)


def trimmed(
    raters: NDArray[np.uint64], ratings: Mapping[str, Interactions], new: Mask, *, dated: bool
) -> Window:
    """Returns the window of some raters.

    Args:
        raters: A distinct, opaque number for each.
        ratings: By domain, with the target last: a row for each rater, with times, cut to their latest.
        new: Which of the target's entries are of items that the model lacks.
        dated: Whether the model follows trends. If not, only those entries matter.
    """
    *_, (name, target) = ratings.items()
    order = np.argsort(raters)
    entries = Rows(target.indptr, np.arange(len(new), dtype=np.int32), target.values).take(order).items
    target, new = target.take(order), new[entries]
    times, owners = dates(target, ()), target.owners
    times = np.where(crowded_out(times, _sort_keys(target)), UNDATED, times)
    wanted = (times != UNDATED) & dated
    picks = latest_of(times, wanted) | latest_of(times, new)

    last = np.full(len(order), UNDATED)
    np.maximum.at(last, owners[picks], times[picks])
    active = np.unique(owners[picks])
    by_time = active[np.argsort(~last[active], kind="stable")]
    sizes = np.sum([rows.sizes for rows in ratings.values()], axis=0)[order]
    whole = np.zeros(len(order), bool)
    whole[by_time[sizes[by_time].cumsum() <= MOST_ENTRIES]] = True

    kept = {each: rows.take(order[active]) for each, rows in ratings.items() if each != name}
    kept = {each: rows.where(whole[active].repeat(rows.sizes)) for each, rows in kept.items()}
    kept[name] = replace(target, times=times).where(picks | whole[owners]).take(active)
    return Window(raters[order[active]], kept, bool(((wanted | new) & ~picks).any()))


def shortened(rows: Rows, stamps: Sequence[int]) -> Interactions:
    """Returns each user's latest entries of the `rows`, with times, of which the `stamps` are taken out."""
    times = dates(rows, stamps)
    return _dated(rows, times).where(among_latest(rows, times))


def _shortened(
    model: Model, ratings: Mapping[str, Rows], count: int, stamps: Sequence[int]
) -> dict[str, Interactions]:
    """As `shortened`, for each of the model's domains, but picks of new items are kept too."""
    *sources, target = (
        model.feedback[name].collapse(ratings.get(name, Rows.empty(count))) for name in model.domains
    )
    times, new = dates(target, stamps), _is_new(model, target)
    kept = among_latest(target, times)
    kept[new] |= among_latest(Rows.where(target, new), times[new], _MOST_NEW_ITEMS)
    found = [shortened(rows, stamps) for rows in sources]
    found.append(_dated(target, times).where(kept))
    return dict(zip(model.domains, found, strict=True))


def _sort_keys(rows: Rows) -> Positions:
    """Keys by item and then by the row's items, which stay the same when the raters are numbered anew."""
    sums = np.diff(np.r_[0, rows.items.cumsum(dtype=np.int64)][rows.indptr])
    keys: Positions = rows.items.astype(np.int64) << 32 | sums.repeat(rows.sizes) % 2**32
    return keys


def _dated(rows: Rows, times: Positions) -> Interactions:
    return replace(Interactions.of(rows), times=times, events=None)


def _is_new(model: Model, rows: Rows) -> Mask:
    new: Mask = recode(rows.items, model.ranker.index.places) == NO_ITEM
    return new


def _checked(arrays: Mapping[str, NDArray[Any]], number: int, raters: int) -> Interactions:
    """The kernels trust what they are given."""
    named = {column: f"{column}{number}" for column in _COLUMNS if f"{column}{number}" in arrays}
    columns = {column: arrays[name].astype(_COLUMNS[column], casting="no") for column, name in named.items()}
    indptr, items, _ = columns.pop("indptr"), columns["items"], columns["times"]
    fits = indptr.shape == (raters + 1,) and all(each.shape == (indptr[-1],) for each in columns.values())
    if not fits or indptr[0] or (np.diff(indptr) < 0).any() or (items < 0).any():
        raise ValueError("The window's arrays do not fit together.")
    return Interactions(indptr, **columns)
