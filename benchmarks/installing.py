"""The size on disk of a plain install: the package and its pinned libraries, with no extra or bytecode."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.workbench import ROOT, show, timed


def size(bench):
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        install = [sys.executable, "-m", "pip", "install", "--no-compile", "--constraint", "requirements.txt"]
        timed([*install, "--target", folder, ROOT])
        megabytes = Counter()
        for path in Path(folder).rglob("*"):
            megabytes[path.relative_to(folder).parts[0]] += path.lstat().st_blocks * 512 / 1e6
    show("a plain install", f"{megabytes.total():7,.0f} MB")
    for name, each in megabytes.most_common(6):
        show(f"  {name}", f"{each:7,.0f} MB")
