"""Measures NDCG@10 beside tuned peers: on held-out users, and on a timeline where the ratings have times.

The folder holds DOMAIN.csv or DOMAIN.csv.gz for each domain, with the columns user and item, and perhaps
rating and timestamp, in Unix seconds. A rating of 0 is left out.
"""

import argparse
import os
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import peers, product, splits

PROTOCOLS = {"users": (splits.by_users, peers.ON_USERS), "time": (splits.by_time, peers.ON_TIME)}
TUNING_RUNS = {"users": 1, "time": None}  # How many runs choose a peer's settings. None is hindsight on all.


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=PROTOCOLS, help="only this protocol")
    parser.add_argument("--pair", nargs=2, metavar=("SOURCE", "TARGET"), help="only this pair")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("CDLCCA_")]:
        del os.environ[name]  # It must never touch a real deployment.

    files = {
        file.name.removesuffix(".gz").removesuffix(".csv"): file for file in options.folder.glob("*.csv*")
    }
    domains = {name: read(file) for name, file in sorted(files.items()) if "." not in name}
    if len(domains) < 2 or not set(options.pair or ()) <= set(domains):
        parser.error(f"it needs two domains, and {options.folder} has: {', '.join(domains) or 'none'}")
    for source, target in [options.pair] if options.pair else permutations(domains, 2):
        dated = all("timestamp" in domains[name] for name in (source, target))
        for split in [options.split] if options.split else PROTOCOLS:
            if dated or split != "time":
                figures = measure(domains[source], domains[target], split)
                figures.loc["ratio to the best peer"] = figures.loc["cdlcca"] / figures.drop("cdlcca").max()
                print(f"\n{source} → {target}, split by {split}\n{figures.round(4)}", flush=True)


def read(file):
    """Each user's first rating of each item."""
    wanted = {"user", "item", "rating", "timestamp"}
    rows = pd.read_csv(file, usecols=wanted.__contains__, dtype={"user": str, "item": str})
    rows = rows.sort_values("timestamp", kind="stable") if "timestamp" in rows else rows
    rows = rows.drop_duplicates(["user", "item"])
    return rows[rows.rating != 0] if "rating" in rows else rows


def measure(source, target, split):
    """A frame of algorithms × (cold, warm)."""
    splitter, grids = PROTOCOLS[split]
    runs = list(splitter(source, target))
    tests = [test for run in runs for test in run]
    ours = [lists for run in runs for lists in product.lists_of_each(run)]
    figures = {"cdlcca": _means(test.ndcg(lists) for test, lists in zip(tests, ours, strict=True))}
    matrices, tuning = {test: peers.Matrix(test) for test in tests}, sum(map(len, runs[: TUNING_RUNS[split]]))

    def judged(peer, test):
        return test.ndcg(matrices[test].lists(peer(matrices[test])))

    for name, grid in grids.items():
        tried = {peer: [judged(peer, test) for test in tests[:tuning]] for peer in grid}
        figures[name] = {}
        for start in ("cold", "warm"):
            best = grid[np.argmax([_means(found)[start] for found in tried.values()])]
            rest = [judged(best, test) for test in tests[tuning:] if start in test.liked]
            figures[name][start] = _means(tried[best] + rest)[start]
    return pd.DataFrame(figures).T


def _means(tests):
    tests = list(tests)
    return {
        start: pd.concat([each[start] for each in tests if start in each]).mean()
        for start in ("cold", "warm")
    }


if __name__ == "__main__":
    main()
