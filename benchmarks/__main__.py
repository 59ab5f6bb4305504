"""Times cdlcca beside its peers on synthetic ratings. Run it on a machine that is otherwise idle."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from joblib import cpu_count

from benchmarks import (
    calls,
    cluster,
    features,
    importing,
    installing,
    refreshing,
    serving,
    small,
    text,
    training,
)
from benchmarks.workbench import Workbench, run

PARTS = {
    "train": training.beside_implicit,
    "small": small.beside_a_script,
    "batch": training.batch_beside_implicit,
    "serve": serving.beside_implicit,
    "flat": serving.flat_request,
    "import": importing.beside_pandas,
    "import-thin": importing.few_ratings_a_user,
    "install": installing.size,
    "features": features.through_every_interface,
    "four": training.four_domains,
    "tune": training.tuning,
    "evaluate": training.evaluation,
    "cluster": cluster.beside_one_process,
    "retrain": serving.while_retraining,
    "refresh": refreshing.new_ratings,
    "calls": calls.on_each_database,
    "text": text.large_catalogue,
    "import-items": importing.catalogue,
    "import-events": importing.events_beside_pandas,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--size", type=float, default=1.0, help="as a share of the paper's (default 1)")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep data and models here for later runs"
    )
    parser.add_argument(
        "--ratings",
        type=Path,
        nargs="+",
        default=(),
        metavar="FOLDER",
        help="for the part small: folders of your own DOMAIN.csv[.gz] files, and any DOMAIN.items.csv[.gz]",
    )
    parser.add_argument(
        "--beside", type=Path, metavar="PROGRAM", help="for the part serve: another install's cdlcca command"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
    if not 0.01 <= options.size <= 100:
        parser.error("--size must be from 0.01 to 100")
    for name in [name for name in os.environ if name.startswith("CDLCCA_")]:
        del os.environ[name]  # never a real deployment
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An install has bytecode.

    print(f"{cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        _warm_up(Workbench(Path(scratch, "warm-up"), 0.01))
        root, other = (options.keep or Path(scratch)).absolute(), options.beside and options.beside.absolute()
        bench = Workbench(root, options.size, tuple(folder.absolute() for folder in options.ratings), other)
        root.mkdir(parents=True, exist_ok=True)
        for name in options.parts or PARTS:
            print(f"\n{name}", flush=True)
            PARTS[name](bench)


def _warm_up(bench):
    """Compiles the bytecode and the kernels, which an install does only once."""
    cdlcca = bench.trained("dated")
    run(cdlcca, "recommend", "--all", "--target", "movie", "--out", cdlcca.folder / "lists.parquet")


if __name__ == "__main__":
    main()
