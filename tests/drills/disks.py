"""Real file systems that are small enough to fill."""

import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Disk(NamedTuple):
    path: Path  # as any of its owner's processes can reach it
    entrance: list[str]  # runs a command where the disk is at its mount point


@contextmanager
def small_disk(point, megabytes, owner=None):
    """It is mounted in a namespace of its own, which needs no privilege."""
    point.mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m small "$0" && echo mounted && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, user=owner) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        entrance = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield Disk(Path(f"/proc/{holder.pid}/root{point}"), entrance)


@contextmanager
def filled(path, owner=None):
    """Leaves no room on the disk at `path` until the context ends."""
    ballast = path / "ballast"

    subprocess.run(["cp", "--sparse=never", "/dev/zero", ballast], user=owner, stderr=subprocess.DEVNULL)
    yield
    subprocess.run(["rm", ballast], user=owner, check=True)
