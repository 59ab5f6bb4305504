"""What rules, variety and audiences cost beside plain lists, on the largest catalogue."""

import os

import numpy as np

from benchmarks import data
from benchmarks.serving import RULES, load
from benchmarks.workbench import apart, run, show
from tests.support.service import serving

_QUERIES = {
    "two where rules and a max_per": RULES,
    "min_rating=4": "min_rating=4",
    "diversity=0.3": "diversity=0.3",
    "novelty=0.2": "novelty=0.2",
    "books and movies in one list": "target=movie",
}


def beside_plain_requests(bench):
    with bench.with_attributes("book") as cdlcca, serving(cdlcca, "--no-trainer") as api:
        users = range(apart(_count_users, bench.files()))
        show("plain", plain := load(api.port, users, query="target=book"))
        for label, query in _QUERIES.items():
            found = load(api.port, users, query=f"target=book&{query}")
            show(label, found, f"  {found.rate / plain.rate:.0%} of plain")


def audience_beside_batch(bench):
    cdlcca = bench.trained()
    items = [word for item in apart(_common_items, bench.files()) for word in ("--item", item)]
    show("recommend --all", run(cdlcca, "recommend", "--target", "book", "--all", "--out", os.devnull))
    show("audience of 100 items", run(cdlcca, "audience", "book", *items, "--out", os.devnull))


def _count_users(folder):
    return int(data.read(folder / "book.parquet")["user"].max()) + 1


def _common_items(folder):
    return np.argsort(-np.bincount(data.read(folder / "book.parquet")["item"]))[:1000:10].tolist()
