"""A domain's scale, and which ratings fit it. HTTP and files obey the same rules."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdlcca_store.errors import InvalidError, quoted

MAX_RATING = 1e9


@dataclass(frozen=True)
class Scale:
    """The range of a domain's ratings. A domain of implicit feedback has `None` in its place."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -MAX_RATING <= self.low < self.high <= MAX_RATING:
            raise InvalidError(
                f"{self} is not a scale: the low end must be below the high end, "
                f"and both within ±{MAX_RATING:,.0f}."
            )

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Returns the scale that `text` writes as `LOW:HIGH`, or None for `none`."""
        if text.strip().lower() == "none":
            return None
        try:
            low, high = map(float, text.split(":"))
        except ValueError:
            raise InvalidError(
                f"{quoted(text)} is not a scale: write LOW:HIGH, as in 1:5, or none."
            ) from None
        return cls(low, high)

    def covers(self, other: "Scale | None") -> bool:
        """Returns whether the `other` scale lies within this one. Every scale covers None."""
        return other is None or (self.low <= other.low and other.high <= self.high)


def on_scale(values: ArrayLike, scale: Scale | None) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Returns the values as they are stored, with NaN for "seen, not rated", and a mask of
    those off the scale.
    """
    with np.errstate(over="ignore"):
        stored = np.array(values, dtype=np.float32)
    if scale is None:
        return stored, ~np.isnan(stored)
    if scale.low > 0:
        stored[stored == 0] = np.nan
    return stored, (stored < np.float32(scale.low)) | (stored > np.float32(scale.high))


def off_scale_reason(value: float, scale: Scale | None) -> str:
    """Returns the sentence that says why the rating `value` does not fit the `scale`."""
    if scale is None:
        return f"The rating {value:g} has no place in a domain without a scale."
    return f"The rating {value:g} is off the scale {scale}."


def as_written(value: float | np.float32) -> float | None:
    """Returns a stored value as its author wrote it: 4.1 and not 4.0999999, and None for
    "seen, not rated".
    """
    return None if np.isnan(value) else float(str(np.float32(value)))
