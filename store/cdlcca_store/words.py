"""What an id, a domain's name, a scale and a rating may be. HTTP and files obey the same rules."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdlcca_store.errors import InvalidError, quoted

MAX_ID_LENGTH = 256
MAX_RATING = 1e9
DOMAIN_NAME = re.compile(r"[a-z0-9_-]{1,64}")

_SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_CONTROL_OR_SURROGATE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def clean_id(value: object, what: str = "id") -> str:
    """Returns the id `value` as it is stored, or raises an `InvalidError` that calls it `what`.

    The message never repeats the id, since it may be logged.
    """
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        raise InvalidError(f"The {what} must be text or a whole number.")
    text = value.strip(_SPACES)
    if not text:
        raise InvalidError(f"The {what} is empty.")
    if len(text) > MAX_ID_LENGTH:
        raise InvalidError(f"The {what} is longer than {MAX_ID_LENGTH} characters.")
    if not text.isprintable() and _CONTROL_OR_SURROGATE.search(text):
        raise InvalidError(f"The {what} holds a control character or broken Unicode.")
    return text


def check_text(text: str, what: str, limit: int) -> str:
    """Returns the `text` if both databases can hold it and it has at most `limit` characters.

    `what` names it in the message.
    """
    if len(text) > limit:
        raise InvalidError(f"The {what} is longer than {limit:,} characters, which is the limit.")
    if _UNSTORABLE.search(text):
        raise InvalidError(f"The {what} holds a NUL character or broken Unicode.")
    return text


def check_domain_name(name: str) -> str:
    """Returns `name` if it can name a domain, and otherwise raises `InvalidError`."""
    if not DOMAIN_NAME.fullmatch(name):
        raise InvalidError(f"{quoted(name)} cannot name a domain: use 1 to 64 of a-z, 0-9, _ and -.")
    return name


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
