"""Times `cdlcca import` of a synthetic CSV beside pandas: `read_csv`, `to_sql` into SQLite, and an index.

    python benchmarks/import_speed.py --rows 30000000 --pandas PYTHON_WITH_PANDAS

Each figure is of a whole process. The rows are shuffled, which is the hard order for both.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cdlcca_store import Rating, Settings, Store
from cdlcca_trainer.synthetic import SCALE, Population

PANDAS = """
import sqlite3, sys, pandas
database = sqlite3.connect(sys.argv[2])
pandas.read_csv(sys.argv[1]).to_sql("ratings", database, index=False, chunksize=1_000_000)
database.execute("CREATE INDEX by_user ON ratings (user)")
database.commit()
"""


def write_ratings(path: Path, rows: int, users: int) -> int:
    sample = Population(users).rate("book", max(rows // 200, 1000), rows)
    random = np.random.default_rng(0)
    order = random.permutation(len(sample.users))
    table = {
        "user": pc.binary_join_element_wise("u", pa.array(sample.users[order]).cast(pa.string()), ""),
        "item": pc.binary_join_element_wise("b", pa.array(sample.items[order]).cast(pa.string()), ""),
        "rating": sample.ratings[order],
        "timestamp": random.integers(1_200_000_000, 1_700_000_000, len(order)),
    }
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return len(order)


def measure(label: str, command: list[str | Path], home: Path) -> float:
    began = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | {"CDLCCA_HOME": str(home)}, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(process.communicate()[1].decode())
    processor, gigabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
    print(f"{label:<24}{seconds:7.1f} s {processor:7.1f} s of CPU {gigabytes:6.2f} GB", flush=True)
    return seconds


@contextmanager
def live_writes(settings: Settings) -> Iterator[list[float]]:
    """Rates an item twenty times a second, as the service would, and collects how long each write took."""
    waits: list[float] = []
    stop = threading.Event()

    def write() -> None:
        while not stop.wait(0.05):
            began = time.perf_counter()
            store.ratings.write([Rating(f"live-{len(waits)}", "live", "b0", 5)])
            waits.append(time.perf_counter() - began)

    with Store(settings) as store:
        store.domains.put("live", SCALE)
        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield waits
        finally:
            stop.set()
            writer.join()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--users", type=int, help="by default, one for every 160 rows")
    parser.add_argument(
        "--pandas", metavar="PYTHON", help="a Python that has pandas; without it, no peer runs"
    )
    options = parser.parse_args()
    cdlcca = Path(sys.executable).with_name("cdlcca")
    os.environ.pop("CDLCCA_DATABASE_URL", None)  # never a real deployment's

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ratings, home = folder / "ratings.csv", folder / "home"
        with ProcessPoolExecutor(1) as pool:  # a child would inherit this process's peak of memory
            rows = pool.submit(
                write_ratings, ratings, options.rows, options.users or options.rows // 160
            ).result()
        os.sync()
        print(f"{rows:,} rows, {ratings.stat().st_size / 1e6:,.0f} MB")
        ours = measure("import", [cdlcca, "import", "book", ratings], home)
        measure("import again", [cdlcca, "import", "book", ratings], home)
        measure("export", [cdlcca, "export", "book", "--out", os.devnull], home)
        with live_writes(Settings(home=home)) as waits:
            measure("import beside writes", [cdlcca, "import", "film", ratings], home)
        print(f"The slowest of {len(waits)} live writes took {max(waits):.2f} s.")
        if options.pandas:
            theirs = measure("pandas", [options.pandas, "-c", PANDAS, ratings, folder / "pandas.db"], home)
            print(f"import is {theirs / ours:.1f} times as fast as pandas.")


if __name__ == "__main__":
    main()
