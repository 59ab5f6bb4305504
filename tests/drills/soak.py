"""`make soak`: ten minutes of mixed load, with a new model and a changed catalogue each minute."""

import re
import time
from pathlib import Path

from tests.drills.traffic import MUSIC, Traffic
from tests.support.service import serving

MINUTES, WARM_UP_MINUTES = 10, 3
ALLOWED_GROWTH_MB = 3


def footprint(pid):
    """Megabytes of the process's own memory, open files, and mapped model arrays."""
    process = Path(f"/proc/{pid}")
    kilobytes = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]
    arrays = (process / "maps").read_text().count(".npy")
    return round(int(kilobytes) / 1024, 1), len(list((process / "fd").iterdir())), arrays


def test_memory_stays_flat(deploy, postgres, redis_server, tmp_path):
    cdlcca = deploy(tmp_path, database_url=postgres.url(), redis_url=redis_server.url)
    with serving(cdlcca, workers=2) as api, Traffic([api.port], pause=0.1).flowing() as traffic:
        pids = [api.process.popen.pid, *(event["pid"] for event in api.process.events("worker started"))]
        samples, began = [], time.monotonic()
        for minute in range(1, MINUTES + 1):
            titles = [{"domain": "music", "item": item, "title": f"{item} at {minute}"} for item in MUSIC]
            api("POST /admin/items", {"items": titles})
            assert api.retrain(target="music")["state"] == "done"
            time.sleep(max(1, began + 60 * minute - time.monotonic()))
            api.get("/metrics")
            samples.append([footprint(pid) for pid in pids])
            print(f"minute {minute:2}: {sum(traffic.requests):7,} requests; MB, files, arrays: {samples[-1]}")
    assert traffic.failures == []
    for warm, last in zip(samples[WARM_UP_MINUTES - 1], samples[-1], strict=True):
        megabytes, files, arrays = (after - before for before, after in zip(warm, last, strict=True))
        assert (megabytes < ALLOWED_GROWTH_MB, files < 10, arrays) == (True, True, 0)
