"""`GET /recommend` under load from wrk, with 16 connections to one worker."""

import copy
import itertools
import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import data, peer
from benchmarks.training import fitted_peer
from benchmarks.workbench import apart, copied, median_ms, on_both_generators, run, show
from tests.support.servers import RedisServer, free_port, is_listening, wait_for
from tests.support.service import API_KEY, serving

CONNECTIONS, SECONDS = 16, 4
_RULES = "where=stock%3E0&where=region%3DEU&max_per=brand:2"
_CACHED_USERS = 2000


class Load(NamedTuple):
    rate: float
    p99_ms: float

    def __str__(self):
        return f"{self.rate:7,.0f} a second, p99 {self.p99_ms:5.1f} ms"


def load(port, users, route="/recommend", pause_ms=0, seconds=SECONDS, query="target=movie"):
    """For random users from `users.start` up to `users.stop`."""
    if not shutil.which("wrk"):
        sys.exit("wrk is missing: apt install wrk, or brew install wrk")
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-H", f"Authorization: Bearer {API_KEY}"]
    command += ["-s", Path(__file__).with_name("users.lua"), f"http://127.0.0.1:{port}{route}"]
    output = subprocess.check_output(
        [*command, "--", *map(str, (users.start, users.stop, pause_ms, query))], text=True
    )
    found = json.loads(output.splitlines()[-1])
    if found.pop("failed"):
        sys.exit(f"Requests failed:\n{output}")
    return Load(**found)


def half_the_peak(port, users):
    """The `pause_ms` that gives half as many requests as the service can answer."""
    return max(round(1000 * CONNECTIONS / (load(port, users).rate / 2) - 1), 0)


@on_both_generators
def beside_implicit(bench, shape):
    groups, ratios = apart(user_groups, bench.files(shape)), {}
    # The other program gets the demo's data alone, since its import and training take long.
    programs = [bench.trained(shape)]
    if bench.other_program and shape == "pair":
        programs.append(bench.trained(shape, bench.other_program))
    with _peer(fitted_peer(bench, shape)) as port:
        show("an empty FastAPI route", empty := load(port, groups["warm"], "/empty"))
        show("FastAPI and implicit", theirs := _warmed_load(port, groups["warm"], 1))

    def compare(label, ours, other=None):
        ratios[label], share = ours.rate / theirs.rate, ours.rate / empty.rate
        show(f"cdlcca, {label}", ours, f"  {ratios[label]:.1f} times implicit, {share:.0%} of empty")
        if other:
            show("  the other cdlcca", other, f"  this one has {ours.rate / other.rate:.2f} times its rate")

    for hits in (False, True):
        with ExitStack() as stack:
            ports = [_port(stack, cdlcca, hits) for cdlcca in programs]
            for name, group in groups.items():
                users = group[:_CACHED_USERS] if hits else group
                found = (_warmed_load(port, users, 2 if hits else 1) for port in ports)
                compare(f"{name} users" + hits * ", with Redis hits", *found)
    with _with_attributes(bench.trained(shape)) as cdlcca, serving(cdlcca, "--no-trainer") as api:
        found = _warmed_load(api.port, groups["warm"], 1, query=f"target=movie&{_RULES}")
        compare("two where rules and a max_per", found)
    return ratios


def flat_request(bench):
    """With no item more popular than another, the search for the top ten can skip next to none."""
    cdlcca = bench.trained("flat")
    users = itertools.cycle(apart(user_groups, cdlcca.folder)["warm"])
    with serving(cdlcca, "--no-trainer") as api:
        del api.headers["Connection"]
        show("GET /healthz, for scale", f"{median_ms(lambda: api('GET /healthz')):7.2f} ms")
        for target in data.PAIR:
            taken = median_ms(lambda target=target: api.top(next(users), target))
            show(f"GET /recommend?target={target}", f"{taken:7.2f} ms")


def while_retraining(bench):
    cdlcca = bench.trained()
    users = apart(user_groups, cdlcca.folder)["warm"]
    with serving(cdlcca) as api:
        pause = half_the_peak(api.port, users)
        show("half the peak load", load(api.port, users, pause_ms=pause))
        job, spans = api("POST /admin/retrain")["job"], []
        while (state := api(f"GET /admin/jobs/{job}")["state"]) in ("queued", "running"):
            spans.append(load(api.port, users, pause_ms=pause, seconds=5))
        show(
            f"while retraining ({state}): the worst 5 s of {len(spans)}",
            max(spans, key=lambda span: span.p99_ms),
        )

    for workers in (1, 2):
        began = time.perf_counter()
        with serving(cdlcca, "--no-trainer", workers=workers) as api:
            start_up = time.perf_counter() - began
            load(api.port, users, seconds=2)
            show(
                f"{workers} worker(s)",
                f"ready in {start_up:.1f} s, {_gigabytes(api.process.popen.pid):.2f} GB in all",
            )


def user_groups(folder):
    """Cold users have no ratings of movies. Users are numbered, and the tested ones come first."""
    cold, tested = (data.read(folder / f"movie-{start}.parquet")["user"] for start in ("cold", "warm"))
    last = np.max(data.read(folder / "movie.parquet")["user"])
    return {"cold": range(cold.min(), cold.max() + 1), "warm": range(tested.max() + 1, last + 1)}


@contextmanager
def _with_attributes(trained):
    """A copy of the store, so that the other parts' catalogues stay bare."""
    with copied(trained) as cdlcca:
        feed = cdlcca.folder / "feed.parquet"
        apart(data.write_attributes, feed, trained.folder / "movie.parquet")
        run(cdlcca, "import-items", "movie", feed)
        yield cdlcca


def _port(stack, cdlcca, with_redis):
    if with_redis:
        cdlcca = copy.deepcopy(cdlcca)
        cdlcca.env["CDLCCA_REDIS_URL"] = stack.enter_context(RedisServer(cdlcca.folder)).url
    return stack.enter_context(serving(cdlcca, "--no-trainer")).port


def _warmed_load(port, users, warming_seconds, **options):
    """The first requests map the model's pages, and fill any cache."""
    load(port, users, seconds=warming_seconds, **options)
    return load(port, users, **options)


@contextmanager
def _peer(folder):
    process = multiprocessing.get_context("spawn").Process(
        target=peer.serve, args=(folder, port := free_port())
    )
    process.start()
    try:
        wait_for(lambda: is_listening(port), 120)
        yield port
    finally:
        process.terminate()
        process.join()


def _gigabytes(pid):
    """Of a process and its descendants, with each shared page counted once. Linux only."""
    process = Path(f"/proc/{pid}")
    own = next(
        line for line in (process / "smaps_rollup").read_text().splitlines() if line.startswith("Pss:")
    )
    children = [child for task in process.glob("task/*/children") for child in task.read_text().split()]
    return int(own.split()[1]) * 1024 / 1e9 + sum(map(_gigabytes, children))
