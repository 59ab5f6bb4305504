"""Imports of a CSV beside pandas. The rows are shuffled, which is the hard order for both."""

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

from benchmarks.data import EVENTS, events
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
    ratings = _file(bench, "ratings", _write_ratings)
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        cdlcca = keyed(Path(folder))
        _export(cdlcca, _race(cdlcca, ratings, "import", "book"))
        show("cdlcca import of the same file again", run(cdlcca, "import", "book", ratings))
        with _live_writes(cdlcca) as waits:
            beside = run(cdlcca, "import", "film", ratings)
        show("cdlcca import beside live writes", beside, f"  the slowest write took {max(waits):.2f} s")


def events_beside_pandas(bench):
    log = _file(bench, "events", _write_events)
    words = ("import-events", "--events", ",".join(f"{name}={weight}" for name, weight in EVENTS.items()))
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        cdlcca = keyed(Path(folder))
        _race(cdlcca, log, *words)
        show("cdlcca import-events of the same file again", run(cdlcca, *words, log))


def few_ratings_a_user(bench):
    ratings = _file(bench, "thin", _write_thin)
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        cdlcca = keyed(Path(folder))
        _export(cdlcca, _race(cdlcca, ratings, "import", "book"))


def catalogue(bench):
    items = _file(bench, "items", _write_items)
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        cdlcca = keyed(Path(folder))
        with open_store(cdlcca) as store:
            store.domains.put("shop", None)
        for label in (f"{items.stat().st_size / 1e6:,.0f} MB", "the same file again"):
            show(f"cdlcca import-items, {label}", run(cdlcca, "import-items", "shop", items))
        show("cdlcca export-items", run(cdlcca, "export-items", "shop", "--out", Path(folder, "out.csv")))


def _file(bench, name, write):
    path = bench.root / f"{name}-{bench.size:g}.csv"
    if not path.exists():
        apart(write, path, int(ROWS * bench.size))
        os.sync()
    return path


def _race(cdlcca, path, *words):
    ours = run(cdlcca, *words, path)
    theirs = timed([sys.executable, "-c", PANDAS, path, cdlcca.folder / "pandas.db"])
    show(f"cdlcca {words[0]}, {path.stat().st_size / 1e6:,.0f} MB", ours)
    show("pandas", theirs, f"  {theirs.seconds / ours.seconds:.1f} times as long")
    return ours


def _export(cdlcca, imported):
    done = run(cdlcca, "export", "book", "--out", cdlcca.folder / "out.csv")
    show("cdlcca export, as CSV", done, f"  {done.seconds / imported.seconds:.2f} times the import's time")


def _write_ratings(path, rows):
    sample = Population(rows // 160).rate("book", max(rows // 200, 1000), rows)
    random = np.random.default_rng(0)
    order = random.permutation(len(sample.users))
    _write(path, sample.users[order], sample.items[order], random, rating=sample.ratings[order])


def _write_events(path, rows):
    """Three departments, and a user meets each of their items about twice."""
    sample = Population(rows // 160).rate("shop", max(rows // 200, 1000), rows // 2)
    random = np.random.default_rng(0)
    picked = random.integers(len(sample.users), size=rows)
    domains = pa.array(["book", "music", "film"]).take(sample.items[picked] % 3)
    kinds = events(rows, random)
    _write(path, sample.users[picked], sample.items[picked], random, domain=domains, event=kinds)


def _write_thin(path, rows):
    """A tenth as many ratings, two or three to a user."""
    rows, random = rows // 10, np.random.default_rng(0)
    users, items = (random.integers(rows // each, size=rows) for each in (2.2, 10))
    _write(path, users, items, random, rating=random.integers(1, 6, rows))


def _write_items(path, rows):
    """An item for every thirty ratings, each with a description of sixty words and four attributes."""
    count, random = rows // 30, np.random.default_rng(0)
    vocabulary = pa.array([f"w{number}" for number in range(50_000)])

    def words(length, among=50_000, between=" "):
        columns = (vocabulary.take(random.integers(among, size=count)) for _ in range(length))
        return pc.binary_join_element_wise(*columns, between)

    table = {"item": np.arange(count), "title": words(4), "description": words(60), "brand": words(1, 500)}
    table |= {"region": words(2, 9, "|"), "stock": random.integers(50, size=count)}
    pyarrow.csv.write_csv(pa.table(table | {"price": random.integers(100, 9999, count) / 100}), path)


def _write(path, users, items, random, **columns):
    table = {
        "user": pc.binary_join_element_wise("u", pa.array(users).cast(pa.string()), ""),
        "item": pc.binary_join_element_wise("b", pa.array(items).cast(pa.string()), ""),
        **columns,
        "timestamp": random.integers(1_200_000_000, 1_700_000_000, len(users)),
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
