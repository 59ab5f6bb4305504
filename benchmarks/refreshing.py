"""Refreshes of new ratings: alone, and beside a service under load."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np

from benchmarks import data
from benchmarks.serving import half_the_peak, load, user_groups
from benchmarks.workbench import apart, copied, show
from tests.support.service import serving

NEW_RATINGS, ROUNDS = 10_000, 3
_FIRST_NEW_ITEM = 30_000_000


def new_ratings(bench):
    """Each refresh is of both models. It works on a copy, so that every run starts from the same store."""
    trained = bench.trained("dated")
    users = apart(user_groups, trained.folder)["warm"]
    with copied(trained) as cdlcca, serving(cdlcca) as api, ThreadPoolExecutor(1) as beside:
        batches = iter(apart(new_batches, trained.folder, 2 * ROUNDS + 1))
        api("POST /ratings", {"ratings": next(batches)})
        show("the first refresh, which starts a process", f"{refresh(api):7.2f} s")
        for _ in range(ROUNDS):
            api("POST /ratings", {"ratings": next(batches)})
            show(f"a refresh of {NEW_RATINGS:,} ratings", f"{refresh(api):7.2f} s")
        pause = half_the_peak(api.port, users)
        show("half the peak load", load(api.port, users, pause_ms=pause))
        for _ in range(ROUNDS):
            api("POST /ratings", {"ratings": next(batches)})
            traffic = beside.submit(load, api.port, users, pause_ms=pause, seconds=3)
            show("a refresh under that load", f"{refresh(api):7.2f} s", traffic.result())


def refresh(api):
    """Seconds from queueing the job to its end, as the service records them."""
    job = api("POST /admin/refresh")
    while job["state"] not in ("done", "failed"):
        time.sleep(0.05)
        job = api(f"GET /admin/jobs/{job['job']}")
    assert job["state"] == "done", job["error"]
    return (datetime.fromisoformat(job["updated"]) - datetime.fromisoformat(job["created"])).total_seconds()


def new_batches(folder, batches):
    """Random users go on picking what was picked lately, at the same pace, and now and then a new item."""
    random, found = np.random.default_rng(0), [[] for _ in range(batches)]
    total = sum(size.ratings for size in data.PAIR.values())
    for domain, size in data.PAIR.items():
        old, count = data.read(folder / f"{domain}.parquet"), round(NEW_RATINGS * size.ratings / total)
        latest = np.argsort(old["timestamp"])[-count * batches :]
        moments = old["timestamp"][latest]
        moments += moments[-1] - moments[0]
        users = random.choice(np.unique(old["user"]), len(latest))
        for place, (user, row, moment) in enumerate(zip(users, latest, moments.tolist(), strict=True)):
            item = _FIRST_NEW_ITEM + place // 500 if place % 50 == 0 else int(old["item"][row])
            rating = {"user": int(user), "domain": domain, "item": item, "rating": float(old["rating"][row])}
            found[place // count].append(rating | {"timestamp": moment})
    return found
