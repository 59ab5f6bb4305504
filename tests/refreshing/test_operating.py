"""Refreshes as their users meet them: over HTTP, from the command, and unasked."""

import os
import signal
import threading
from datetime import datetime

import pytest
from structlog.testing import capture_logs

from cdlcca import Client
from cdlcca_store import InvalidError, Settings, Store, times
from cdlcca_trainer.jobs.refresh_schedule import RefreshSchedule
from cdlcca_trainer.jobs.worker import Worker
from tests.support.servers import wait_for
from tests.support.service import ADMIN_KEY, API_KEY
from tests.support.threaded import serving_here

LAG = 'cdlcca_refresh_lag_seconds{target="music"}'


def changed(shop, **settings):
    return Settings(home=shop.store.settings.home, api_key=API_KEY, admin_key=ADMIN_KEY, **settings)


def test_a_refresh_is_a_job_that_passes_a_training_and_shows_everywhere(shop):
    settings = changed(shop, refresh_seconds=0)
    with (
        serving_here(settings) as api,
        Client(str(api.base_url), ADMIN_KEY) as client,
        Store(settings) as store,
    ):
        before = client.recommend(user="user-1", target="music")
        assert api.metric(LAG) == 0
        shop.hit()
        assert api.metric(LAG) > 0
        training = client.retrain()
        assert store.jobs.claim().id == training.job  # as another trainer would
        with Worker(store).running():
            assert api.post("/admin/refresh").status_code == 202
            job = client.wait(client.refresh())
        assert (job.kind, job.models) == ("refresh", [before.model])
        assert [each.job for each in client.jobs()] == [training.job]
        assert client.jobs("refresh")[0] == job
        assert "target" in api.refusal(422, "POST /admin/refresh", {"target": "music"})

        wait_for(lambda: api.top("nobody")[0] == "hit")
        asked, as_of = {"user": "user-500", "target": "music"}, times.to_datetime(shop.now)
        answers = [
            api("GET /recommend", **asked),
            api("POST /predict", asked | {"items": ["hit"]}),
            api("GET /explain", item="hit", **asked),
            api("GET /similar", domain="music", item="hit"),
            *api("GET /admin/models")["models"],
        ]
        for each in answers:
            assert (each["model"], each["revision"], datetime.fromisoformat(each["as_of"])) == (
                before.model,
                1,
                as_of,
            )
        assert (before.revision, before.as_of < as_of) == (0, True)
        assert (api.metric(LAG), api.metric("cdlcca_model_revision{")) == (0, 1)
        assert api.metric("cdlcca_trends_as_of_timestamp_seconds{") == pytest.approx(as_of.timestamp(), abs=1)


def test_cached_vectors_give_the_scores_of_the_new_revision(shop, redis_server):
    with serving_here(changed(shop, redis_url=redis_server.url)) as api:
        asked = {"user": "user-500", "target": "music"}
        before, hits = api("GET /recommend", **asked), api.metric("cdlcca_cache_hits_total")
        shop.hit()
        shop.refresh()
        wait_for(lambda: api("GET /recommend", **asked)["revision"] == 1)
        cached, worked_out = (
            api("GET /recommend", **asked),
            api("GET /recommend", source=["book", "music"], **asked),
        )
        assert cached == worked_out
        assert cached["items"] != before["items"]
        assert api.metric("cdlcca_cache_hits_total") > hits


def test_the_command_refreshes_and_the_other_commands_show_it(shop, cdlcca):
    shop.hit()
    assert "is now at revision 1, with trends as of" in cdlcca("refresh").stderr
    assert cdlcca.rows("recommend", "--target", "music", "--user", "nobody")[0]["item"] == "hit"
    listed = dict(zip(*map(str.split, cdlcca("models", "list").stdout.splitlines()), strict=True))
    assert (listed["revision"], listed["as_of"]) == ("1", f"{times.to_datetime(shop.now):%Y-%m-%dT%H:%M:%SZ}")


def test_a_worker_refreshes_unasked_with_no_job_and_outlives_its_process(shop):
    with Store(changed(shop, refresh_seconds=0.1)) as store, capture_logs() as log, Worker(store).running():

        def refreshes():
            return [line for line in log if line["event"] == "refreshed"]

        for count, item in enumerate(("hit", "another"), 1):
            shop.hit(item)
            wait_for(lambda count=count: len(refreshes()) == count, 120)
            assert item in shop.top()
            pid = refreshes()[-1]["pid"]
            assert os.getpriority(os.PRIO_PROCESS, pid) >= 10
            os.kill(pid, signal.SIGKILL)
    assert shop.store.jobs.recent(1) == shop.store.jobs.recent(1, "refresh") == []


@pytest.mark.parametrize(("seconds", "news"), [(0, True), (3600, True), (0.001, False)])
def test_no_process_starts_when_refreshes_are_off_or_recent_or_nothing_is_new(
    shop, monkeypatch, seconds, news
):
    monkeypatch.setattr("cdlcca_trainer.jobs.refresh_schedule.JobProcess", pytest.fail)
    shop.hit()
    shop.refresh()
    if news:
        shop.hit("another")
    with Store(changed(shop, refresh_seconds=seconds)) as store:
        RefreshSchedule(store, threading.Event()).take_turn()
    assert shop.served().revision == 1


@pytest.mark.parametrize("seconds", ["-1", "soon", "nan", "inf"])
def test_a_bad_period_is_named(monkeypatch, seconds):
    assert 0 < Settings.from_environment().refresh_seconds <= 30
    monkeypatch.setenv("CDLCCA_REFRESH_SECONDS", seconds)
    with pytest.raises(InvalidError, match="CDLCCA_REFRESH_SECONDS"):
        Settings.from_environment()
