from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from cdlcca_store import NotFoundError


def test_the_same_queued_work_is_one_job(store):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: store.jobs.queue({"target": "music"}).id, range(8)))
    assert len(ids) == 1
    assert store.jobs.queue({"target": "book"}).id not in ids


def test_a_scheduled_time_is_one_job_however_late_a_trainer_asks_and_such_jobs_do_not_pile_up(store):
    first, second, third = (datetime(2030, 1, day, tzinfo=UTC) for day in (1, 2, 3))
    job = store.jobs.queue_scheduled(first)
    store.jobs.finish(store.jobs.claim(), [])
    assert store.jobs.queue_scheduled(first).id == job.id
    assert store.jobs.queue_scheduled(second).id == store.jobs.queue_scheduled(third).id != job.id


def test_only_one_trainer_gets_a_job(store):
    queued = store.jobs.queue({})
    with ThreadPoolExecutor(4) as pool:
        (job,) = filter(None, pool.map(lambda _: store.jobs.claim(), range(8)))
    assert store.jobs.queue({}).id != queued.id
    assert store.jobs.heartbeat(job, 0.5)
    assert store.jobs.get(queued.id).progress == 0.5
    store.jobs.finish(job, ["music-1"])
    done = store.jobs.get(queued.id)
    assert (done.state, done.models) == ("done", ["music-1"])


def test_a_job_whose_trainer_died_is_run_again_and_then_failed(store):
    store.jobs.queue({})
    first = store.jobs.claim()
    store.jobs.recover()
    assert store.jobs.get(first.id).state == "running"
    store.jobs.recover(silence_seconds=0)
    assert store.jobs.claim().id == first.id
    assert not store.jobs.finish(first, [])
    store.jobs.recover(silence_seconds=0)
    assert store.jobs.get(first.id).state == "failed"


def test_refreshes_pass_a_training_and_keep_a_short_history_of_their_own(store, monkeypatch):
    monkeypatch.setattr("cdlcca_store.jobs._KEPT_REFRESHES", 2)
    jobs, training = store.jobs, store.jobs.queue({})
    assert jobs.claim("refresh") is None
    assert jobs.queue_refresh().id == jobs.queue_refresh().id
    assert jobs.claim().id == training.id
    for _ in range(4):
        last = jobs.queue_refresh()
        assert jobs.finish(jobs.claim("refresh"), [])
    assert [(job.id, job.kind) for job in jobs.recent(1)] == [(training.id, "retrain")]
    assert [job.id for job in jobs.recent(9, "refresh")][::2] == [last.id]


@pytest.mark.parametrize("job", ["nothing", "a\0b", "\ud800"], ids=["plain", "nul", "surrogate"])
def test_an_unknown_job(store, job):
    with pytest.raises(NotFoundError):
        store.jobs.get(job)
