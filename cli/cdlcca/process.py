"""Spares the command's own process work at its start and its end, which is much of a short command's time."""

import atexit
import gc
import os
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

# Other libraries import these wherever they are installed, and work as well without them. Beside each are the
# commands, flags and settings that do need it.
_OPTIONAL_LIBRARIES = {
    "cffi": {"cdlcca_models_url"},  # Numba imports this and the next two.
    "scipy": {"evaluate"},
    "yaml": {"--scheduler", "cdlcca_scheduler", "cdlcca_models_url"},
    "pandas": {"evaluate", "import-items"},  # Arrow imports it.
}


def trim_overhead() -> None:
    """Sets the process up. It changes what all code in the process sees, so only the program may call it."""
    _keep_collections_off_imports()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # The search for them opens every package.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Fits use our threads, and these would only spin.
    given = {word.partition("=")[0].lower() for word in (*sys.argv, *os.environ)}
    sys.meta_path.insert(0, _Hider({name for name, uses in _OPTIONAL_LIBRARIES.items() if not uses & given}))


def _keep_collections_off_imports() -> None:
    """Imports make a great many objects that all last, so there is no garbage to find among them."""
    modules = 0

    def freeze_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and len(sys.modules) > modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.callbacks.append(freeze_after_imports)
    atexit.register(gc.freeze)


class _Hider:
    """Makes some `libraries` look as if they were not installed."""

    def __init__(self, libraries: set[str]) -> None:
        self._libraries = libraries

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._libraries:
            raise ModuleNotFoundError(f"This command runs without {name}.", name=name)
