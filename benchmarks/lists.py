"""What rules, variety and audiences cost beside plain lists, on the largest catalogue."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.serving import load
from benchmarks.workbench import apart, run, show
from tests.support.service import keyed, serving

_RULES = "where=stock%3E0&where=region%3DEU&max_per=brand:2"
_QUERIES = {
    "two where rules and a max_per": _RULES,
    "min_rating=4": "min_rating=4",
    "diversity=0.3": "diversity=0.3",
    "novelty=0.2": "novelty=0.2",
    "books and movies in one list": "target=movie",
}


def beside_plain_requests(bench):
    with _described(bench) as cdlcca, serving(cdlcca, "--no-trainer") as api:
        users = range(apart(_count, bench.files(), "user"))
        show("plain", plain := load(api.port, users, query="target=book"))
        for label, query in _QUERIES.items():
            found = load(api.port, users, query=f"target=book&{query}")
            show(label, found, f"  {found.rate / plain.rate:.0%} of plain")


def audience_beside_batch(bench):
    cdlcca = bench.trained()
    items = [word for item in apart(_common_items, bench.files()) for word in ("--item", item)]
    show("recommend --all", run(cdlcca, "recommend", "--target", "book", "--all", "--out", os.devnull))
    show("audience of 100 items", run(cdlcca, "audience", "book", *items, "--out", os.devnull))


@contextmanager
def _described(bench):
    """A copy of the trained store, so that the other benchmarks' catalogues stay bare."""
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        shutil.copytree(bench.trained().folder / "home", Path(folder, "home"))
        apart(_write_feed, feed := Path(folder, "feed.parquet"), apart(_count, bench.files(), "item"))
        run(cdlcca := keyed(Path(folder)), "import-items", "book", feed)
        yield cdlcca


def _write_feed(path, count):
    """A fifth of the items are out of stock, a third are not sold in the EU, and a few brands are large."""
    random = np.random.default_rng(0)
    columns = {
        "item": np.arange(count),
        "stock": random.integers(0, 5, count),
        "region": random.choice(["EU|UK", "EU|US", "US"], count),
        "brand": [f"brand {number}" for number in (2000 ** random.random(count)).astype(int)],
    }
    pd.DataFrame(columns).to_parquet(path)


def _count(folder, column):
    return int(data.read(folder / "book.parquet")[column].max()) + 1


def _common_items(folder):
    return np.argsort(-np.bincount(data.read(folder / "book.parquet")["item"]))[:1000:10].tolist()
