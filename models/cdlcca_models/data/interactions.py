"""Ratings together with when they were given, and by which event."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.kernels.arrays import Mask, Positions, Vector
from cdlcca_models.kernels.rows import Rows

UNDATED = -(2**63)


@dataclass(frozen=True, slots=True)
class Interactions(Rows):
    """Rows whose entries may also have a time and an event. Selecting rows or entries keeps those in step.

    Code that needs neither selects with `take_untimed`, and so pays nothing for them.

    Attributes:
        times: Microseconds since 1970, with `UNDATED` for an entry that has none. None if no entry has one.
        events: Each entry's event code, with 0 for no event. None if no entry has one.
        strengths: Once events are collapsed, how much each entry counts. It is negative for a dislike.
    """

    times: NDArray[np.int64] | None = None
    events: NDArray[np.uint8] | None = None
    strengths: Vector | None = None

    @classmethod
    def of(cls, rows: Rows) -> "Interactions":
        """Returns `rows` itself if it is interactions already, and otherwise its ratings
        with no times or events.
        """
        return rows if isinstance(rows, Interactions) else cls(rows.indptr, rows.items, rows.values)

    @classmethod
    def stack(cls, rows: Sequence[Sequence[Any]]) -> Self:
        """Returns interactions with a row for each `(items, values, times, events)`.

        The last two may be None.
        """
        items, values, times, events = zip(*rows, strict=True)
        stacked = Rows.stack(list(zip(items, values, strict=True)))
        return cls(stacked.indptr, stacked.items, stacked.values, *_joined(items, times, events))

    @staticmethod
    def join(parts: Sequence[Rows]) -> "Interactions":
        """Returns the rows of all the `parts`, one part below the other."""
        columns = ((p.items, p.times, p.events, p.strengths) for p in map(Interactions.of, parts))
        (items, times, events, strengths), rows = zip(*columns, strict=True), Rows.join(parts)
        extras = *_joined(items, times, events), _filled(strengths, items, np.float32(1))
        return Interactions(rows.indptr, rows.items, rows.values, *extras)

    def with_values(self, values: Vector) -> "Interactions":
        """Returns the same entries with other `values`.

        The strengths belong to the old values, and are dropped.
        """
        return Interactions(self.indptr, self.items, values, self.times, self.events)

    def take(self, rows: Positions) -> "Interactions":
        """Returns these `rows`, in this order."""
        taken = Rows.take(self, rows)
        if taken.items is self.items or self._is_plain:
            return self._select(taken, slice(None))
        shifts = np.repeat(self.indptr[rows] - taken.indptr[:-1], taken.sizes)
        return self._select(taken, shifts + np.arange(len(shifts)))

    def take_untimed(self, rows: Positions) -> "Interactions":
        """Returns these `rows` with only what a `Weighting` reads: no times and no events."""
        return Interactions(self.indptr, self.items, self.values, strengths=self.strengths).take(rows)

    def without(self, rows: Positions) -> "Interactions":
        """Returns the same interactions with these `rows` emptied."""
        kept = np.ones(len(self), bool)
        kept[rows] = False
        plain = Rows(self.indptr, self.items, self.values)
        return self._select(plain.without(rows), kept.repeat(self.sizes))

    def where(self, kept: Mask) -> "Interactions":
        """Returns the same rows with only the entries that are `kept`."""
        if kept.all():
            return self
        # Where a mask is irregular, NumPy selects by positions several times as fast.
        return self._select(Rows.where(self, kept), kept if self._is_plain else np.flatnonzero(kept))

    @property
    def _is_plain(self) -> bool:
        return self.times is None and self.events is None and self.strengths is None

    def _select(self, rows: Rows, entries: Any) -> "Interactions":
        columns: list[Any] = [self.times, self.events, self.strengths]
        selected: list[Any] = [None if column is None else column[entries] for column in columns]
        return Interactions(rows.indptr, rows.items, rows.values, *selected)


def _joined(items: Sequence[Any], times: Sequence[Any], events: Sequence[Any]) -> tuple[Any, Any]:
    return _filled(times, items, np.int64(UNDATED)), _filled(events, items, np.uint8(0))


def _filled(parts: Sequence[Any], items: Sequence[Any], blank: np.generic) -> Any:
    if all(part is None for part in parts):
        return None
    pairs = zip(parts, items, strict=True)
    return np.concatenate([np.full(len(like), blank) if part is None else part for part, like in pairs])
