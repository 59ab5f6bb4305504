"""How many cores this process can keep busy."""

import math
from contextlib import suppress
from pathlib import Path

import numba

# Where Linux gives a container's quota of processor time and its period, in cgroups 2 and 1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Returns the number of cores that the process may run on, within any quota that its `cgroup` sets.

    Joblib gives the same count, but importing it would lengthen every short command.
    """
    cores: int = numba.config.NUMBA_DEFAULT_NUM_THREADS
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # There is no such file, or the quota is "max".
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
