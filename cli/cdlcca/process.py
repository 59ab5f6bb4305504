"""Spares the command's own process work at its start and its end, which is much of a short command's time."""

import atexit
import gc
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def trim_overhead() -> None:
    """Sets the process up. It changes what all code in the process sees, so only the program may call it."""
    # Imports make a great many objects, and all of them last. Collections would walk them again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if "evaluate" not in sys.argv:
        # Nothing else uses SciPy, but Numba imports much of it wherever it is installed.
        sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
