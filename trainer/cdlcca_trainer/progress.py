"""How long work says where it is: the stage, and the fraction of the whole that is done."""

from collections.abc import Callable

Progress = Callable[[str, float], None]


def silently(stage: str, fraction: float) -> None:
    pass


def part(progress: Progress, start: float, stop: float, prefix: str = "") -> Progress:
    """For a piece of work that takes the whole from `start` to `stop`."""
    return lambda stage, fraction: progress(prefix + stage, start + fraction * (stop - start))
