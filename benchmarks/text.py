"""A million described items, of which a tenth are rated: training, a refresh, and lists."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import catalogues
from benchmarks.workbench import apart, run, show
from tests.support.service import keyed, open_store

_ITEMS, _USERS, _RATINGS_A_USER = 1_000_000, 100_000, 20
_TOPICS = 500
_CHANGED, _LISTS = 100, 500


def large_catalogue(bench):
    cdlcca = imported(bench)
    show("cdlcca train", run(cdlcca, "train", "--target", "shop"))
    show(
        "one user's top ten",
        "{:7.2f} ms of CPU, in a model of {:.2f} GB".format(*apart(list_time, cdlcca.folder)),
    )
    changed = cdlcca.folder / "changed.parquet"
    pq.write_table(catalogue(np.arange(_CHANGED), np.random.default_rng()), changed)
    run(cdlcca, "refresh")
    run(cdlcca, "import-items", "shop", changed)
    show(f"cdlcca refresh, {_CHANGED} texts changed", run(cdlcca, "refresh"))


def imported(bench):
    folder = bench.root / f"text-{bench.size:g}"
    folder.mkdir(exist_ok=True)
    cdlcca, done = keyed(folder), folder / "imported"
    if not done.exists():
        apart(write, folder, bench.size)
        for domain in ("book", "shop"):
            run(cdlcca, "import", domain, folder / f"{domain}.parquet")
        show("cdlcca import-items", run(cdlcca, "import-items", "shop", folder / "items.parquet"))
        done.touch()
    return cdlcca


def write(folder, size):
    """Item i is on topic i % _TOPICS, and each user keeps mostly to two topics."""
    random, items, users = np.random.default_rng(0), int(_ITEMS * size), int(_USERS * size)
    topics = random.integers(_TOPICS, size=(users, 2))
    raters = np.arange(users).repeat(_RATINGS_A_USER)
    for domain in ("book", "shop"):
        ranks = (random.random(len(raters)) ** 2 * items / 10 / _TOPICS).astype(int)
        picks = ranks * _TOPICS + topics[raters, random.integers(2, size=len(raters))]
        pq.write_table(pa.table({"user": raters, "item": picks}), folder / f"{domain}.parquet")
    parts = (catalogue(codes, random) for codes in np.array_split(np.arange(items), 20))
    pq.write_table(pa.concat_tables(parts), folder / "items.parquet")


def catalogue(items, random):
    return catalogues.described(items, items % _TOPICS, random)


def list_time(folder):
    from cdlcca_inference.profiles import as_rows
    from cdlcca_models import Model

    with open_store(keyed(folder)) as store:
        files = store.registry.folder(store.registry.active()["shop"].name)
        model = Model.load(files)
        names = {number: name for name, number in model.domains.items()}
        profiles = (as_rows(store.ratings.profiles(str(user))) for user in range(_LISTS))
        users = [model.encode({names[number]: rows for number, rows in each.items()}) for each in profiles]
    began = time.process_time()
    for user in users:
        model.top(user, 10)
    taken = time.process_time() - began
    return 1000 * taken / _LISTS, sum(each.stat().st_size for each in files.iterdir()) / 1e9
