"""`make soak`: ten minutes of mixed load and refreshes, with a new model and catalogue each minute."""

import re
import time
from pathlib import Path

from tests.drills.traffic import MUSIC, Traffic
from tests.support.servers import wait_for
from tests.support.service import open_store, serving

MINUTES, WARM_UP_MINUTES = 10, 3
ALLOWED_GROWTH_MB = 3


def footprint(pid):
    """Megabytes of the process's own memory, open files, and mapped model arrays."""
    process = Path(f"/proc/{pid}")
    kilobytes = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]
    arrays = (process / "maps").read_text().count(".npy")
    return round(int(kilobytes) / 1024, 1), len(list((process / "fd").iterdir())), arrays


def test_memory_stays_flat(deploy, postgres, redis_server, tmp_path):
    cdlcca = deploy(tmp_path, database_url=postgres.url(), redis_url=redis_server.url, refresh_seconds=1)
    with serving(cdlcca, workers=2) as api, Traffic([api.port], pause=0.1).flowing() as traffic:
        pids = [api.process.popen.pid, *(event["pid"] for event in api.process.events("worker started"))]
        pids.append(wait_for(lambda: api.process.events("refreshed"), 120)[0]["pid"])
        samples, began = [], time.monotonic()
        for minute in range(1, MINUTES + 1):
            titles = [{"domain": "music", "item": item, "title": f"{item} at {minute}"} for item in MUSIC]
            api("POST /admin/items", {"items": titles})
            assert api.retrain(target="music")["state"] == "done"
            time.sleep(max(1, began + 60 * minute - time.monotonic()))
            api.get("/metrics")
            with open_store(cdlcca) as store, store.registry.refreshes.lock():  # so that no swap is half done
                time.sleep(1)
                samples.append([footprint(pid) for pid in pids])
            print(f"minute {minute:2}: {sum(traffic.requests):7,} requests; MB, files, arrays: {samples[-1]}")
    assert traffic.failures == []
    assert len(api.process.events("refreshed")) > 20 * MINUTES
    assert api.process.events("refresh failed") == []
    # Each of the three targets has up to three folders, and the last refresh may have been broken off.
    assert len(list((tmp_path / "home/models").glob("*_*"))) <= 12
    for warm, last in zip(samples[WARM_UP_MINUTES - 1], samples[-1], strict=True):
        megabytes, files, arrays = (after - before for before, after in zip(warm, last, strict=True))
        assert (megabytes < ALLOWED_GROWTH_MB, files < 10, arrays < 10) == (True, True, True)
