"""What a domain is, and how its settings may change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.ids import clean_id
from cdlcca_store.scale import Scale

MAX_EVENTS = 255  # an event's code is one byte, and 0 is no event
MAX_WEIGHT = 1e6
MAX_KEEP_DAYS = 36_500


class DomainChanges(TypedDict, total=False):
    """Settings of a domain. One that is left out stays as it is.

    Attributes:
        scale: The range of its ratings, or None for implicit feedback.
        events: The weight of every event that it is to take, by name.
        keep_days: How long to keep events, or None to keep them for ever.
        counts: Whether its ratings are counts, or None to have that detected.
    """

    scale: Scale | None
    events: Mapping[str, float]
    keep_days: float | None
    counts: bool | None


@dataclass(frozen=True)
class Domain:
    """A catalogue of items, and what its feedback means.

    Attributes:
        id: Never reused, so a domain that is deleted and made again is another domain.
        name: What users call it.
        scale: The range of its ratings, or None for implicit feedback.
        events: The weight of each event that it takes, by name.
        event_names: Every event that it has ever taken. An event's code is its place here, from 1.
        keep_days: How long its events are kept, or None to keep them for ever.
        counts: Whether its ratings are counts, such as plays, which hold no dislikes.
        rescaled: When a replacing import last changed its scale, in microseconds; 0 for never.
        counts_given: Whether someone set `counts`, which is otherwise detected.
    """

    id: int
    name: str
    scale: Scale | None
    events: Mapping[str, float] = field(default_factory=dict, hash=False)
    event_names: tuple[str, ...] = ()
    keep_days: float | None = None
    counts: bool = False
    rescaled: int = 0
    counts_given: bool = False

    @property
    def event_weights(self) -> NDArray[np.float32]:
        """The weights by event code: NaN for code 0, which is no event, and 0 for an event that is gone."""
        return np.array([np.nan, *(self.events.get(name, 0) for name in self.event_names)], np.float32)

    def event_code(self, name: str, *, even_if_gone: bool = False) -> int:
        """Returns the code of the event `name`. Raises `InvalidError` if the domain does not take it."""
        if name not in (self.event_names if even_if_gone else self.events):
            known = f"Its events are {', '.join(self.events)}" if self.events else "It has none yet"
            raise InvalidError(
                f"The domain {self.name} has no event {quoted(name)}. {known}: "
                f"PUT /admin/domains/{self.name} gives an event its weight."
            )
        return self.event_names.index(name) + 1

    def changed(self, **changes: Unpack[DomainChanges]) -> "Domain":
        """Returns the domain with these `changes`; events keep their codes.

        Raises `InvalidError` for a bad one.
        """
        events = check_events(changes.get("events", self.events))
        names = tuple(dict.fromkeys([*self.event_names, *events]))
        if len(names) > MAX_EVENTS:
            raise InvalidError(
                f"A domain can have at most {MAX_EVENTS} events, counting those that it once had."
            )
        keep_days = changes.get("keep_days", self.keep_days)
        if keep_days is not None and not 0 < keep_days <= MAX_KEEP_DAYS:
            raise InvalidError(f"keep_days must be above 0 and at most {MAX_KEEP_DAYS:,}, or null for ever.")
        counts = changes.get("counts", self.counts if self.counts_given else None)
        return replace(
            self,
            scale=changes.get("scale", self.scale),
            events={name: events[name] for name in names if name in events},
            event_names=names,
            keep_days=keep_days,
            counts=self.counts if counts is None else counts,
            counts_given=counts is not None,
        )


def check_events(events: Mapping[str, float]) -> dict[str, float]:
    """Returns weights by name, as they are stored. Raises `InvalidError` for a bad name or weight."""
    checked: dict[str, float] = {}
    for given, weight in events.items():
        if (name := clean_id(given, "event's name")) in checked:
            raise InvalidError(f"The event {quoted(name)} is named twice.")
        if not abs(weight) <= MAX_WEIGHT:
            raise InvalidError(f"The weight of {quoted(name)} must be a number within ±{MAX_WEIGHT:,.0f}.")
        checked[name] = float(weight)
    return checked


def parse_events(text: str) -> dict[str, float]:
    """Reads weights by name from `text` such as `view=1,purchase=5`."""
    events: dict[str, float] = {}
    for part in text.split(","):
        name, _, weight = part.rpartition("=")
        try:
            number = float(weight if name else "")
        except ValueError:
            raise InvalidError(
                f"{quoted(part)} is not an event and its weight: write NAME=WEIGHT, as in view=1,purchase=5."
            ) from None
        if name in events:
            raise InvalidError(f"The event {quoted(name)} is named twice.")
        events[name] = number
    return check_events(events)
