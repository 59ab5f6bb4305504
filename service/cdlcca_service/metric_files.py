"""Keeps a worker's files of counts in place, though a cleaner of temporary folders may remove them."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from prometheus_client import values

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_CHECK_SECONDS = 1.0


class MetricFiles:
    """This process's files. It must be made before any metric, and does nothing outside `cdlcca serve`."""

    def __init__(self) -> None:
        self.folder = os.environ.get(FOLDER_VARIABLE)
        self._next_check = 0.0
        self._name, self._paths = "", list[Path]()
        if self.folder:
            self._start(self.folder)
            # When the name changes, the library moves every value to new files, as it does after a fork.
            values.ValueClass = values.MultiProcessValue(lambda: self._name)  # type: ignore[no-untyped-call]

    def keep(self, *, now: bool = False) -> None:
        """Starts new files if these are gone. It looks once a second at most, unless told to look `now`."""
        if self.folder and (now or time.monotonic() >= self._next_check):
            self._next_check = time.monotonic() + _CHECK_SECONDS
            try:
                for path in self._paths:
                    os.utime(path)  # which also keeps off the cleaners that go by age
            except FileNotFoundError:
                with suppress(OSError):  # counts go on in the old files meanwhile
                    self._start(self.folder)

    def _start(self, folder: str) -> None:
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        name = secrets.token_hex(8)
        paths = [Path(folder, f"{kind}_{name}.db") for kind in ("counter", "histogram")]
        for path in paths:
            path.touch(exist_ok=False)
        self._name, self._paths = name, paths
