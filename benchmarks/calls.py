"""Single calls on SQLite and on PostgreSQL, with the hardest cases: the median of each one's times."""

import itertools
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.workbench import copied, median_ms, run, show
from tests.support.servers import PostgresServer
from tests.support.service import keyed, open_store, serving


def on_each_database(bench):
    trained = bench.trained()
    if trained("models", "list").stdout.count("movie-") < 2:  # A swap needs another model.
        run(trained, "train", "--target", "movie", "--no-activate")
    show("cdlcca --help", f"{median_ms(lambda: run(trained, '--help')):7.0f} ms")
    columns = {}
    for database, copy in (("SQLite", copied), ("PostgreSQL", _on_postgres)):
        with copy(trained) as cdlcca:
            columns[database] = _time_calls(cdlcca)
    show("milliseconds", *(f"{name:>12}" for name in columns))
    for call in columns["SQLite"]:
        show(call, *(f"{column[call]:12,.1f}" for column in columns.values()))


def _time_calls(cdlcca, source="book", target="movie"):
    began = time.perf_counter()
    with serving(cdlcca, "--no-trainer") as api:
        times = {"start-up": 1000 * (time.perf_counter() - began)}
        del api.headers["Connection"]
        for name, call in _calls(api, *_sample(cdlcca, source, target), source, target).items():
            times[name] = median_ms(call)
        kept = (each for each in api("GET /admin/models")["models"] if each["target"] == target)
        other = next(each["model"] for each in kept if not each["active"])
        began = time.perf_counter()
        api(f"POST /admin/models/{other}/activate")
        while api("GET /recommend", user="nobody", target=target)["model"] != other:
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
def _on_postgres(original):
    with tempfile.TemporaryDirectory(dir=original.folder) as folder:
        run(original, "backup", backup := Path(folder, "backup"))
        with PostgresServer(durable=True) as server:
            cdlcca = keyed(Path(folder), database_url=server.url())
            run(cdlcca, "restore", backup)
            yield cdlcca
