"""`make drill`: two replicas on PostgreSQL and Redis meet one fault after another, while they refresh."""

import os
import signal
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
from redis import Redis

from tests.drills import data_faults
from tests.drills.disks import filled, small_disk
from tests.drills.traffic import CLIENTS, Traffic, old_items
from tests.support.servers import PostgresServer, RedisServer, wait_for
from tests.support.service import Process, keyed, open_store, serving


@pytest.fixture
def site(deploy, tmp_path):
    with ExitStack() as stack:
        start = stack.enter_context
        postgres, redis = start(PostgresServer()), start(RedisServer(tmp_path))
        models_disk = start(small_disk(tmp_path / "disk", 16)).path
        database_disk = start(small_disk(Path(postgres.folder, "disk"), 128, postgres.owner)).path
        with psycopg.connect(postgres.url(), autocommit=True) as connection:
            connection.execute(f"CREATE TABLESPACE small LOCATION '{database_disk}'")
            connection.execute("CREATE DATABASE site TABLESPACE small")
        shared = {"database_url": postgres.url("site"), "redis_url": redis.url, "models_url": models_disk}
        trainer = start(
            Process(cdlcca := deploy(tmp_path / "trainer", refresh_seconds=1, **shared), "worker")
        )
        replicas = [
            start(serving(keyed(tmp_path / name, **shared), "--no-trainer", workers=2)) for name in "ab"
        ]
        yield SimpleNamespace(
            postgres=postgres,
            redis=redis,
            url=shared["database_url"],
            cdlcca=cdlcca,
            registry=start(open_store(cdlcca)).registry,
            disk=models_disk,
            database_disk=database_disk,
            trainer=trainer,
            replicas=replicas,
            api=replicas[0],
            traffic=Traffic([api.port for api in replicas], pause=0.05),
        )


def test_the_service_holds_through_every_fault(site):
    with site.traffic.flowing() as traffic:
        for fault in FAULTS:
            await_cache_hits(site)
            excused = fault(site) or []
            traffic.go_on()
            await_refresh(site)
            assert traffic.take_failures() == [], fault.__name__
            assert all(api("GET /readyz") for api in site.replicas)
            print(f"{fault.__name__:32} {sum(traffic.requests):6,} requests so far, {len(excused)} failed")
    for number, acknowledged in enumerate(traffic.acknowledged):
        stored = site.api("GET /ratings", user=f"client {number}")["ratings"]
        assert {row["item"]: row["rating"] for row in stored} == acknowledged
    for api in site.replicas:
        assert api.process.events("bug") == []


def test_sqlite_on_a_full_disk_serves_reads_and_loses_nothing(trained_backup, tmp_path):
    with small_disk(tmp_path / "disk", 16) as disk:
        cdlcca, kept = keyed(tmp_path, home=tmp_path / "disk/home"), []
        cdlcca.program[:0] = disk.entrance  # SQLite resolves a path, and so cannot reach in from outside
        cdlcca("restore", trained_backup)
        with serving(cdlcca, workers=2) as api:
            api.rate("before the fault", "book", ["a"])
            with filled(disk.path):
                data_faults.assert_that_a_full_disk_shows(api, kept)
            data_faults.assert_that_nothing_is_lost(api, kept)
            assert api.process.events("bug") == []


def freeze_redis(site):
    site.redis.process.send_signal(signal.SIGSTOP)
    site.traffic.go_on()
    site.redis.process.send_signal(signal.SIGCONT)


def kill_redis_and_restore_old_data(site):
    with closing(Redis.from_url(site.redis.url)) as redis:
        redis.save()
    site.traffic.go_on()
    site.redis.stop()
    site.traffic.go_on()
    site.redis.start()


def fill_redis(site):
    errors = site.api.metric("cdlcca_cache_errors_total")
    with closing(Redis.from_url(site.redis.url)) as redis:
        redis.config_set("maxmemory", 1)
        site.traffic.go_on()
        assert site.api.metric("cdlcca_cache_errors_total") > errors
        redis.config_set("maxmemory", 0)


def restart_postgres(site):
    site.postgres.stop()
    wait_for(lambda: len(site.traffic.failures) > 10 * CLIENTS)
    for api in site.replicas:
        assert "database" in api.refusal(503, "GET /readyz")
        assert api("GET /healthz")
        assert "cdlcca_database_up 0" in api.get("/metrics").text
    site.postgres.start()
    site.traffic.go_on(1)
    failures = site.traffic.take_failures()
    assert all(each.kind == "503" and "database" in each.detail for each in failures)
    return failures


def kill_a_worker(site):
    os.kill(site.api.process.events("worker started")[0]["pid"], signal.SIGKILL)
    wait_for(lambda: len(site.api.process.events("worker started")) == 3, 120)
    failures = site.traffic.take_failures()
    assert [each.kind for each in failures] in [["lost"] * count for count in range(CLIENTS + 1)]
    return failures


def kill_the_trainer_as_it_publishes(site):
    before = models_on(site.disk)
    with site.registry.refreshes.lock(), psycopg.connect(site.url) as connection:
        connection.execute("LOCK models IN SHARE MODE")  # the files can be written, but not their row
        job = site.api("POST /admin/retrain", {"target": "music"})["job"]
        (orphan,) = wait_for(lambda: set(site.disk.glob("music-*")) - before, 240)
        os.kill(site.trainer.events("job started")[-1]["pid"], signal.SIGKILL)
    (model,) = site.api.outcome(job)["models"]
    await_model(site, model)
    assert models_on(site.disk) - before == {site.disk / model} != {orphan}


def kill_a_refresh_as_it_commits(site):
    with psycopg.connect(site.url) as connection:
        connection.execute("LOCK refreshes IN SHARE MODE")  # the files can be written, but not their row
        blocked = "SELECT count(*) FROM pg_locks WHERE relation = 'refreshes'::regclass AND NOT granted"
        wait_for(lambda: data_faults.ask(site, blocked), 120)
        os.kill(site.trainer.events("refreshed")[-1]["pid"], signal.SIGKILL)
    await_refresh(site)
    with site.registry.refreshes.lock():
        wanted = set().union(*(record.state.folders for record in site.registry.in_use()))
        assert {path.name for path in site.disk.glob("*_*")} == wanted


def fill_the_model_disk(site):
    model, before = site.api.model(), models_on(site.disk)
    with ExitStack() as stack:
        with site.registry.refreshes.lock():  # or one that is under way would make room again
            stack.enter_context(filled(site.disk))
        job = site.api.retrain(target="music")
        wait_for(lambda: site.api.metric('cdlcca_refresh_failed{target="music"}'))
    assert (job["state"], "space" in job["error"]) == ("failed", True), job
    assert models_on(site.disk) == before
    await_model(site, model)


def retrain_and_roll_back(site):
    asked = {"user": "user0", "target": "music", "k": 1000}
    before = site.api("GET /recommend", **asked)
    (model,) = site.api.retrain(target="music")["models"]
    await_model(site, model)
    site.api(f"POST /admin/models/{before['model']}/activate")
    await_model(site, before["model"])
    if before["as_of"] is None:  # trends would have moved on
        for api in site.replicas:
            assert old_items(api("GET /recommend", **asked)) == pytest.approx(old_items(before), abs=1e-5)


def models_on(disk):
    """With any drafts, and without what refreshes keep."""
    return set(disk.glob("*-*"))


def await_refresh(site):
    def revisions():
        return [api("GET /recommend", user="user0", target="music")["revision"] for api in site.replicas * 8]

    latest = max(revisions())
    wait_for(lambda: min(revisions()) > latest, 120)


def await_model(site, model):
    wait_for(lambda: {api.model() for api in site.replicas * 8} == {model})


def await_cache_hits(site):
    hits = site.api.metric("cdlcca_cache_hits_total")
    wait_for(lambda: site.api.metric("cdlcca_cache_hits_total") > hits + 20, 120)


FAULTS = [
    freeze_redis,
    kill_redis_and_restore_old_data,
    fill_redis,
    restart_postgres,
    kill_a_worker,
    kill_the_trainer_as_it_publishes,
    kill_a_refresh_as_it_commits,
    fill_the_model_disk,
    retrain_and_roll_back,
    data_faults.replace_a_domain,
    data_faults.kill_a_replacing_import,
    data_faults.kill_a_deletion,
    data_faults.fill_the_database_disk,
]
