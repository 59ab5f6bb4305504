"""Warnings that point at the caller's line, as Python shows each only once for the line that it names."""

import inspect
import warnings


def warn(message: str) -> None:
    """Issues a warning with this `message`, at the first line on the stack that is outside the estimator."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
