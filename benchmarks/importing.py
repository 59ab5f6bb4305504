"""`cdlcca import` of a CSV beside pandas. The rows are shuffled, which is the hard order for both."""

import os
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.workbench import apart, run, show, timed
from cdlcca_store import Rating
from cdlcca_trainer.demo.synthetic import SCALE, Population
from tests.support.service import keyed, open_store

ROWS = 30_000_000
PANDAS = """
import sqlite3, sys, pandas
database = sqlite3.connect(sys.argv[2])
pandas.read_csv(sys.argv[1]).to_sql("ratings", database, index=False, chunksize=1_000_000)
database.execute("CREATE INDEX by_user ON ratings (user)")
database.commit()
"""


def beside_pandas(bench):
    ratings = bench.root / f"ratings-{bench.size:g}.csv"
    if not ratings.exists():
        apart(_write, ratings, int(ROWS * bench.size))
        os.sync()
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        cdlcca = keyed(Path(folder))
        ours = run(cdlcca, "import", "book", ratings)
        theirs = timed([sys.executable, "-c", PANDAS, ratings, Path(folder, "pandas.db")])
        show(f"cdlcca import, {ratings.stat().st_size / 1e6:,.0f} MB", ours)
        show("pandas", theirs, f"  {theirs.seconds / ours.seconds:.1f} times as long")
        show("cdlcca import of the same file again", run(cdlcca, "import", "book", ratings))
        with _live_writes(cdlcca) as waits:
            beside = run(cdlcca, "import", "film", ratings)
        show("cdlcca import beside live writes", beside, f"  the slowest write took {max(waits):.2f} s")


def _write(path, rows):
    sample = Population(rows // 160).rate("book", max(rows // 200, 1000), rows)
    random = np.random.default_rng(0)
    order = random.permutation(len(sample.users))
    table = {
        "user": pc.binary_join_element_wise("u", pa.array(sample.users[order]).cast(pa.string()), ""),
        "item": pc.binary_join_element_wise("b", pa.array(sample.items[order]).cast(pa.string()), ""),
        "rating": sample.ratings[order],
        "timestamp": random.integers(1_200_000_000, 1_700_000_000, len(order)),
    }
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


@contextmanager
def _live_writes(cdlcca):
    """Rates an item twenty times a second, as the service would, and collects how long each write took."""
    waits, stop = [], threading.Event()

    def write():
        while not stop.wait(0.05):
            began = time.perf_counter()
            store.ratings.write([Rating(f"live-{len(waits)}", "live", "b0", 5)])
            waits.append(time.perf_counter() - began)

    with open_store(cdlcca) as store:
        store.domains.put("live", SCALE)
        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield waits
        finally:
            stop.set()
            writer.join()
