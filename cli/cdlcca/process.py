"""Spares the command's own process work at its start and its end, which is much of a short command's time."""

import atexit
import gc
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 200_000

# Wherever they are installed, Numba imports SciPy and Arrow imports pandas. Both work as well without.
_NEEDED_ONLY_BY = {"scipy": {"evaluate"}, "pandas": {"evaluate", "import-items"}}


class _Hiding:
    """Makes some `libraries` look as if they were not installed."""

    def __init__(self, libraries: set[str]) -> None:
        self._libraries = libraries

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._libraries:
            raise ModuleNotFoundError(f"This command runs without {name}.", name=name)


def trim_overhead() -> None:
    """Sets the process up. It changes what all code in the process sees, so only the program may call it."""
    # Imports make a great many objects, and all of them last. Collections would walk them again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    unneeded = {library for library, commands in _NEEDED_ONLY_BY.items() if commands.isdisjoint(sys.argv)}
    sys.meta_path.insert(0, _Hiding(unneeded))
