"""How long work says where it is: the stage, and the fraction of the whole that is done."""

from collections.abc import Callable

Progress = Callable[[str, float], None]


def silently(stage: str, fraction: float) -> None:
    """Ignores the `stage` and the `fraction`. It is the default where nobody follows the progress."""


def part(progress: Progress, start: float, stop: float, prefix: str = "") -> Progress:
    """Returns the callback for a step that moves the whole `progress` from `start` to `stop`.

    It puts `prefix` before the name of each stage.
    """
    return lambda stage, fraction: progress(prefix + stage, start + fraction * (stop - start))
