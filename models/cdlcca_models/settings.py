"""What a fit can be told. The defaults suit every set of ratings tried: see docs/accuracy.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self


class SettingsError(ValueError):
    """A setting is unknown or out of range. The text is a sentence for the user."""


def _within(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"low": low, "high": high})


@dataclass(frozen=True)
class FitSettings:
    """The hyperparameters of a fit, each with its default and its range. docs/method.md explains them."""

    # The interest maps, which rank.
    components: int = _within(64, 0, 1024)
    ridge: float = _within(3.0, 1e-3, 1e4)
    own_components: int = _within(128, 0, 1024)
    own_ridge: float = _within(1.5, 1e-3, 1e4)
    sweeps: int = _within(3, 1, 1000)
    # With over twice `sample_ratings`, the `sweeps` run on a sample and the `final_sweeps` on all users.
    sample_ratings: int = _within(2_000_000, 1000, 10**12)
    final_sweeps: int = _within(1, 1, 1000)
    neighbours: int = _within(30, 0, 1000)
    half_trust: float = _within(1.5, 0.01, 1000)

    # Their weighting: an entry is (1 + liking · z) · (user's count)^−user_power · (item's count)^−item_power.
    source_liking: float = _within(0.15, 0, 2)
    source_user_power: float = _within(0.5, 0, 1)
    source_item_power: float = _within(0.25, 0, 1)
    target_liking: float = _within(0.2, 0, 2)
    target_user_power: float = _within(0.35, 0, 1)
    own_user_power: float = _within(0.25, 0, 1)
    target_item_power: float = _within(0.25, 0, 1)
    decoder_liking: float = _within(0.35, 0, 2)
    decoder_user_power: float = _within(0.25, 0, 1)
    tilt: float = _within(0.15, 0, 1)

    # The taste maps, which predict ratings.
    taste_components: int = _within(8, 0, 64)
    taste_ridge: float = _within(20.0, 1e-3, 1e4)
    taste_interests: int = _within(8, 0, 64)
    item_components: int = _within(8, 0, 32)
    loading_ridge: float = _within(600.0, 0.1, 1e6)
    factors: int = _within(8, 0, 128)
    factor_ridge: float = _within(15.0, 0.1, 1e4)

    # 0 ranks without time, even where the ratings' times help.
    trends: int = _within(1, 0, 1)
    # 0 leaves items' text out of scores, at every refresh too.
    text: int = _within(1, 0, 1)

    # An item with fewer raters could show one person's other ratings to whoever rates it next.
    least_raters: int = _within(3, 1, 1_000_000)
    seed: int = _within(0, 0, 2**32)

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Self:
        """Returns the defaults with the values that are `given` by name, or raises `SettingsError`."""
        return cls(**cls.overrides(given))

    @classmethod
    def overrides(cls, given: Mapping[str, object]) -> dict[str, Any]:
        """Returns the `given` settings as checked numbers, without those that are given as "default"."""
        known = {each.name: each for each in fields(cls)}
        checked = {}
        for name, value in given.items():
            if name not in known:
                raise SettingsError(f"There is no setting {name!r}. The settings are {', '.join(known)}.")
            if value != "default":
                checked[name] = _checked(name, value, known[name].type is int, **known[name].metadata)
        return checked


def _checked(name: str, value: object, whole: bool, low: float, high: float) -> float:
    try:
        number = int(str(value)) if whole else float(str(value))
    except ValueError:
        number = None
    if number is None or not low <= number <= high:
        kind = "a whole number" if whole else "a number"
        raise SettingsError(
            f"The setting {name} must be {kind} from {low:.10g} to {high:.10g}, not {value!r}."
        )
    return number
