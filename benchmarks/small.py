"""The whole `train` command on small data, beside a whole script on implicit."""

import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import data
from benchmarks.workbench import apart, copied, run, show, timed
from tests.support.service import keyed

_RUNS = 3


def beside_a_script(bench):
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        apart(data.write_small, Path(folder))
        _race("a million synthetic ratings", Path(folder), bench.root)
    for folder in bench.rating_folders:
        _race(folder.name, folder, bench.root)


def _race(label, folder, scratch):
    """Ratings are in `DOMAIN.csv` or `DOMAIN.csv.gz`, and any titles in `DOMAIN.items.csv` or the like."""
    files = {path.name.partition(".csv")[0]: path for path in sorted(folder.glob("*.csv*"))}
    domains = {name: path for name, path in files.items() if "." not in name}
    if not domains:
        sys.exit(f"{folder} holds no DOMAIN.csv or DOMAIN.csv.gz.")
    ours, theirs = [], []
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        cdlcca = keyed(Path(home))
        for name, path in domains.items():
            run(cdlcca, "import", name, path, *_scale(path))
            if items := files.get(f"{name}.items"):
                run(cdlcca, "import-items", name, items)
        for _ in range(_RUNS):
            with copied(cdlcca) as untrained:
                ours.append(run(untrained, "train").seconds)
            theirs.append(timed([sys.executable, "-m", "benchmarks.peer_script", *domains.values()]).seconds)
    train, script = statistics.median(ours), statistics.median(theirs)
    show(
        label, f"cdlcca train {train:5.2f} s, the script {script:5.2f} s: {script / train:.2f} times as long"
    )


def _scale(path):
    """`import` cannot tell whether a 0 is a rating, and the peer takes it for one."""
    ratings = pd.read_csv(path).get("rating")
    return [f"--scale=0:{ratings.max():g}"] if ratings is not None and ratings.min() == 0 else []
