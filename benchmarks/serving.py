"""`GET /recommend` under load from wrk, with 16 connections to one worker."""

import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import data, peer
from benchmarks.training import fitted_peer
from benchmarks.workbench import apart, show
from tests.support.servers import RedisServer, free_port, is_listening, wait_for
from tests.support.service import API_KEY, keyed, serving

CONNECTIONS, SECONDS = 16, 8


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


def beside_implicit(bench):
    cdlcca = bench.trained()
    groups = apart(user_groups, cdlcca.folder)
    with _peer(fitted_peer(bench)) as port:
        empty, theirs = load(port, groups["warm"], "/empty"), load(port, groups["warm"])
    show("an empty FastAPI route", empty)
    show("FastAPI and implicit", theirs)

    def compare(label, ours):
        show(
            label,
            ours,
            f"  {ours.rate / theirs.rate:.1f} times implicit, {ours.rate / empty.rate:.0%} of empty",
        )

    with serving(cdlcca, "--no-trainer") as api:
        for name, users in groups.items():
            compare(f"cdlcca, {name} users", load(api.port, users))
    with (
        RedisServer(cdlcca.folder) as redis,
        serving(keyed(cdlcca.folder, redis_url=redis.url), "--no-trainer") as api,
    ):
        for name, users in groups.items():
            load(api.port, cached := users[:2000])
            compare(f"cdlcca with Redis hits, {name} users", load(api.port, cached))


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
            load(api.port, users, seconds=3)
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
