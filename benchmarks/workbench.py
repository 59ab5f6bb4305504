"""Data and trained stores, each made once, and how a whole process is timed."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks import data
from tests.support.command import PROGRAM
from tests.support.service import keyed

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:7.2f} s  {self.gigabytes:5.2f} GB"


def timed(command, env=None):
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], env=env, cwd=ROOT, stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        if process.returncode:
            sys.exit(output.read())
        return Run(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())


def run(cdlcca, *words):
    return timed([PROGRAM, *words], cdlcca.env)


def show(label, *figures):
    print(f"  {label:<46}", *figures, flush=True)


def apart(function, *arguments):
    """In another process, because the commands that are timed would inherit this one's peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@dataclass(frozen=True)
class Workbench:
    root: Path
    size: float

    def files(self, shape="pair"):
        folder = self.root / f"{shape}-{self.size:g}"
        if not folder.exists():
            draft = folder.with_name(f"{folder.name}.draft")
            draft.mkdir(parents=True, exist_ok=True)
            apart(data.write, draft, shape, self.size)
            draft.rename(folder)
        return folder

    def imported(self, shape="pair"):
        """The command, on an SQLite store that holds these ratings."""
        cdlcca = keyed(self.files(shape))
        for domain in data.SHAPES[shape]:
            if domain not in cdlcca("domains", "list").stdout:
                run(cdlcca, "import", domain, cdlcca.folder / f"{domain}.parquet")
        return cdlcca

    def trained(self, shape="pair"):
        cdlcca = self.imported(shape)
        if "movie" not in cdlcca("models", "list").stdout:
            run(cdlcca, "train")
        return cdlcca
