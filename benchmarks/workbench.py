"""Data and trained stores, each made once, and how a whole process is timed."""

import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import data
from tests.support.service import keyed

ROOT = Path(__file__).parents[1]
GENERATORS = {"pair": "the demo's generator", "latent": "the second generator"}
_SECONDS_A_CALL = 0.5


@dataclass(frozen=True, order=True)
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
    return timed([*cdlcca.program, *words], cdlcca.env)


def show(label, *figures):
    print(f"  {label:<46}", *figures, flush=True)


def on_both_generators(race):
    """Makes a part of `race(bench, shape)`, which returns its ratios by label. The lower of each counts."""

    def part(bench):
        ratios = []
        for shape, name in GENERATORS.items():
            print(f" {name}", flush=True)
            ratios.append(race(bench, shape))
        print(" the lower ratio of the two")
        for label in ratios[0]:
            show(label, f"{min(each[label] for each in ratios):7.2f} times as fast as implicit")

    return part


def median_ms(call, repeated=True):
    times = []
    while not times or (repeated and (len(times) < 3 or sum(times) < _SECONDS_A_CALL)):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


@contextmanager
def copied(cdlcca):
    """The command on a copy of its store, for a part that would change what the others measure."""
    with tempfile.TemporaryDirectory(dir=cdlcca.folder) as folder:
        shutil.copytree(cdlcca.folder / "home", Path(folder, "home"))
        os.sync()
        yield keyed(Path(folder))


def apart(function, *arguments):
    """In another process, because the commands that are timed would inherit this one's peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@dataclass(frozen=True)
class Workbench:
    root: Path
    size: float
    rating_folders: tuple[Path, ...] = ()
    other_program: Path | None = None

    def files(self, shape="pair"):
        folder = self.root / f"{shape}-{self.size:g}"
        if not folder.exists():
            draft = folder.with_name(f"{folder.name}.draft")
            draft.mkdir(parents=True, exist_ok=True)
            apart(data.write, draft, shape, self.size)
            draft.rename(folder)
        return folder

    def imported(self, shape="pair", program=None):
        """The command, on an SQLite store that holds these ratings. Another `program` gets its own store."""
        files = self.files(shape)
        cdlcca = keyed(files / "other" if program else files)
        if program:
            cdlcca.program = [program]
        stored = cdlcca("domains", "list").stdout
        for domain in data.SHAPES[shape]:
            if domain not in stored:
                run(cdlcca, "import", domain, files / f"{domain}.parquet")
        return cdlcca

    def trained(self, shape="pair", program=None):
        cdlcca = self.imported(shape, program)
        if "movie" not in cdlcca("models", "list").stdout:
            run(cdlcca, "train")
        return cdlcca
