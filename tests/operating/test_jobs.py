import os
import signal
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from cdlcca_store import InvalidError
from cdlcca_store.database import schema
from cdlcca_store.domains import IMPORT_LOCK
from cdlcca_trainer.jobs.worker import Worker, next_time
from tests.support.servers import wait_for
from tests.support.service import Process, keyed, open_store, serving
from tests.support.tastes import items


@pytest.fixture
def cdlcca(deploy, tmp_path):
    return deploy(tmp_path)


@pytest.fixture
def store(cdlcca):
    with open_store(cdlcca) as opened:
        yield opened


def training_pid(process, attempt):
    return wait_for(lambda: process.events("job started")[attempt - 1 :], 120)[0]["pid"]


def test_a_retrained_model_knows_new_items_and_a_refused_one_fails_its_job(cdlcca, store):
    with serving(cdlcca) as api:
        hit = [{"user": f"user{n}", "domain": "music", "item": "hit", "rating": 5} for n in range(3, 300, 3)]
        api("POST /ratings", {"ratings": hit})
        job = api.retrain(target="music")
        assert (job["state"], job["progress"], job["error"]) == ("done", 1, None)
        wait_for(lambda: [api.model()] == job["models"])
        assert "hit" in api.top("user0")

        for number in range(200):
            store.ratings.delete_user(f"user{number}")
        refused = api.retrain(target="music")
        assert (refused["state"], len(refused["models"])) == ("failed", 1)
        assert "ratings" in refused["error"]
        assert [api.model()] == job["models"]
        assert [each["job"] for each in api("GET /admin/jobs")["jobs"]] == [refused["job"], job["job"]]
        assert api.metric('cdlcca_last_job_state{state="failed"}') == 1


def test_a_job_whose_process_is_killed_runs_again_and_then_fails(cdlcca, store):
    job = store.jobs.queue({})
    with store.database.hold(IMPORT_LOCK), Process(cdlcca, "worker") as worker:  # training waits for the lock
        for attempt in (1, 2):
            pid = training_pid(worker, attempt)
            assert os.getpriority(os.PRIO_PROCESS, pid) >= 10
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: store.jobs.get(job.id).state == "failed")
    assert "died" in store.jobs.get(job.id).error


def test_a_job_outlives_a_worker_that_stops_and_one_that_is_killed(cdlcca, store):
    job = store.jobs.queue({"targets": ["music"]})
    with store.database.hold(IMPORT_LOCK):
        with Process(cdlcca, "worker") as worker:
            training_pid(worker, 1)
            assert worker.stop() == 0
        assert (store.jobs.get(job.id).state, store.jobs.get(job.id).attempt) == ("queued", 0)
        with Process(cdlcca, "worker") as worker:
            training_pid(worker, 1)
            worker.popen.kill()
    with store.database.write() as connection:  # in place of half a minute's silence
        connection.execute(update(schema.jobs).values(updated=schema.jobs.c.updated - 30_000_000))
    with Process(cdlcca, "worker"):
        wait_for(lambda: store.jobs.get(job.id).state == "done", 240)
    assert store.jobs.get(job.id).models == [store.registry.active()["music"].name]


def test_a_schedule_retrains(store, monkeypatch):
    before, due = store.registry.active()["music"], iter([datetime.now(UTC), None])
    monkeypatch.setattr("cdlcca_trainer.jobs.worker.next_time", lambda _: next(due))
    with Worker(store).running():
        wait_for(lambda: store.registry.active()["music"] != before, 240)


def test_a_schedule_has_five_fields():
    assert timedelta() < next_time("0 3 * * *") - datetime.now(UTC) <= timedelta(days=1)
    assert next_time("0 3 * * *").time().isoformat() == "03:00:00"
    for cron in ("0 3 * * * *", "0 0 3 * * *", "0 3 * *"):
        with pytest.raises(InvalidError, match="five fields"):
            next_time(cron)


@pytest.mark.parametrize("command", ["worker", "serve"])
def test_a_bad_schedule_is_named(tmp_path, command):
    assert "CDLCCA_RETRAIN_CRON" in keyed(tmp_path, retrain_cron="0 25 * * *").refusal(command)


def test_a_service_that_starts_empty_can_be_filled_and_trained_over_http(tmp_path):
    with serving(keyed(tmp_path)) as api:
        assert api.retrain()["state"] == "failed"
        api("PUT /admin/domains/music", {"scale": [1, 5]})
        for number in range(6):
            api.rate(f"user{number}", "music", items("music")[number : number + 3])
        assert api.retrain()["state"] == "done"
        assert len(api.top("user0", k=1000)) == 5
