"""How long work in the store reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes the name of the current stage, and the share that is done."""
