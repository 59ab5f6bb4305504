"""Every kind of call, one at a time, on each database and shape of data: the median of its times."""

import itertools
import os
import statistics
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

from benchmarks.workbench import median_ms, run, show
from tests.support.servers import PostgresServer
from tests.support.service import keyed, open_store, serving


def every_call(bench):
    show(
        "cdlcca --help",
        f"{statistics.median(run(bench.trained(), '--help').seconds for _ in range(5)):.2f} s",
    )
    columns = {}
    for shape, database in [("pair", "SQLite"), ("pair", "PostgreSQL"), ("four", "SQLite")]:
        with _copy(bench.trained(shape), database) as cdlcca:
            columns[f"{shape}, {database}"] = time_calls(cdlcca)
    show("milliseconds", *(f"{name:>17}" for name in columns))
    for call in next(iter(columns.values())):
        show(call, *(f"{column[call]:17,.1f}" for column in columns.values()))


def time_calls(cdlcca, source="book", target="movie"):
    """It writes to the store."""
    times = {"cdlcca export": 1000 * run(cdlcca, "export", source, "--out", os.devnull).seconds}
    began = time.perf_counter()
    with serving(cdlcca, "--no-trainer") as api:
        times["start-up"] = 1000 * (time.perf_counter() - began)
        del api.headers["Connection"]
        for name, call in _calls(api, *_sample(cdlcca, source, target), source, target).items():
            times[name] = median_ms(call)
        cdlcca("train", "--target", target, "--no-activate")
        newest = next(
            each["model"] for each in api("GET /admin/models")["models"] if each["target"] == target
        )
        began = time.perf_counter()
        api(f"POST /admin/models/{newest}/activate")
        while api("GET /recommend", user="nobody", target=target)["model"] != newest:
            pass
        times["a model swap"] = 1000 * (time.perf_counter() - began)
    return times


def _calls(api, users, sources, targets, source, target):
    """`sources` and `targets` are items."""
    users, fresh = itertools.cycle(users), (f"new-{number}" for number in itertools.count())
    for start in range(0, len(targets), 10_000):
        api.rate("heavy", target, targets[start : start + 10_000][: len(targets) - 100])
    api(
        "POST /admin/items",
        {"items": [{"domain": target, "item": item, "categories": ["rare"]} for item in targets[::200]]},
    )
    best = api.top(next(users), target)[0]
    visitor = {
        "target": target,
        "ratings": [{"domain": source, "item": item, "rating": 5} for item in sources[::50][:20]],
    }

    def many_ratings():
        rows = [
            {"user": next(users), "domain": source, "item": item, "rating": 4} for item in sources[:1000] * 10
        ]
        api("POST /ratings", {"ratings": rows})

    return {
        "GET /healthz": lambda: api("GET /healthz"),
        "GET /recommend": lambda: api.top(next(users), target),
        "  from the source alone": lambda: api.top(next(users), target, source=source),
        "  a narrow category": lambda: api.top(next(users), target, category="rare"),
        "  k=100, offset=1000": lambda: api.top(next(users), target, k=100, offset=1000),
        "  a user with up to 20,000 ratings": lambda: api.top("heavy", target),
        "POST /recommend, 20 ratings": lambda: api("POST /recommend", visitor),
        "POST /predict, 100 items": lambda: api(
            "POST /predict", {"user": next(users), "target": target, "items": targets[:100]}
        ),
        "GET /similar": lambda: api("GET /similar", domain=target, item=best),
        "GET /explain": lambda: api("GET /explain", user=next(users), target=target, item=best),
        "POST /ratings, one": lambda: api.rate(next(fresh), source, sources[:1]),
        "POST /ratings, 10,000 by as many users": many_ratings,
    }


def _sample(cdlcca, source, target):
    with open_store(cdlcca) as store:
        domains = [store.domains.get(name) for name in (source, target)]
        return store.ratings.users(domains[0])[-20_000:], *(
            store.items.names(each)[:20_000] for each in domains
        )


@contextmanager
def _copy(original, database):
    with tempfile.TemporaryDirectory(dir=original.folder) as folder:
        run(original, "backup", backup := Path(folder, "backup"))
        with PostgresServer(durable=True) if database == "PostgreSQL" else nullcontext() as server:
            cdlcca = keyed(Path(folder), database_url=server and server.url())
            run(cdlcca, "restore", backup)
            yield cdlcca
