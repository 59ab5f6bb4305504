"""Times cdlcca beside its peers on synthetic ratings. Run it on a machine that is otherwise idle."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from joblib import cpu_count

from benchmarks import calls, cluster, importing, lists, refreshing, serving, text, training
from benchmarks.workbench import Workbench

PARTS = {
    "train": training.beside_implicit,
    "batch": training.batch_beside_implicit,
    "growth": training.growth,
    "four": training.four_domains,
    "tune": training.tuning,
    "evaluate": training.evaluation,
    "cluster": cluster.beside_one_process,
    "cluster-growth": cluster.growth,
    "serve": serving.beside_implicit,
    "rules": lists.beside_plain_requests,
    "audience": lists.audience_beside_batch,
    "retrain": serving.while_retraining,
    "dated": refreshing.dated_training,
    "refresh": refreshing.new_ratings,
    "calls": calls.every_call,
    "text": text.large_catalogue,
    "import": importing.beside_pandas,
    "import-thin": importing.few_ratings_a_user,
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
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
    if not 0.01 <= options.size <= 100:
        parser.error("--size must be from 0.01 to 100")
    for name in [name for name in os.environ if name.startswith("CDLCCA_")]:
        del os.environ[name]  # never a real deployment

    print(f"{cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Workbench((options.keep or Path(scratch)).absolute(), options.size)
        bench.root.mkdir(parents=True, exist_ok=True)
        for name in options.parts or PARTS:
            print(f"\n{name}", flush=True)
            PARTS[name](bench)


if __name__ == "__main__":
    main()
