"""The server as an operator meets it: keys, logs, metrics, starting and stopping."""

import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg

from cdlcca_store.domains import IMPORT_LOCK
from tests.support.servers import free_port, is_listening, wait_for
from tests.support.service import ADMIN_KEY, Api, keyed, open_store, serving


def test_logs_and_metrics_count_every_request_and_hold_no_secrets(deploy, tmp_path):
    user, wrong_key = "someone-private", "a-mistyped-key"
    with serving(deploy(tmp_path), "--no-trainer", workers=2) as api, ThreadPoolExecutor(4) as pool:
        api.rate(user, "book", ["x"])
        list(pool.map(api.top, [user] * 40))
        api.refusal(422, "GET /recommend", user=user, target="music", k=user)
        api.refusal(404, f"GET /users/{user}")
        api.refusal(404, f"GET /admin/jobs/{user}")
        api.get("/domains", headers={"Authorization": f"Bearer {wrong_key}"})
        traced = api.get("/domains", headers={"X-Request-ID": "trace-7"})
        forged = api.get("/domains", headers={"X-Request-ID": '"} {"event": "forged'})
        logged = wait_for(lambda: len(events := api.process.events("request")) == 47 and events)

        by_id = {event["request_id"]: event for event in logged}
        assert len(by_id) == 47
        assert traced.headers["x-request-id"] == "trace-7"
        assert by_id["trace-7"]["route"] == by_id[forged.headers["x-request-id"]]["route"] == "/domains"
        assert {"other", "/admin/jobs/{job}"} <= {event["route"] for event in logged}
        assert api.metric('cdlcca_requests_total{method="GET",route="/recommend",status="200"}') == 40
        assert api.metric('cdlcca_request_seconds_count{method="GET",route="/recommend"}') == 41
        assert api.metric('cdlcca_model_age_seconds{target="music"}') > 0
        shown = api.get("/metrics").text + api.process.log()
    assert [secret for secret in (user, wrong_key, ADMIN_KEY, "forged") if secret in shown] == []


def test_a_generated_key_is_rotated_out_with_no_gap(tmp_path):
    def works(api, key):
        with Api(api.port, key) as client:
            return client.get("/domains").is_success

    cdlcca = keyed(tmp_path, api_key=None)
    with open_store(cdlcca) as store:
        (generated,) = store.keys().api
    for setting, expected in [
        (f"{generated}, next", [True, True]),
        ("next", [False, True]),
    ]:
        cdlcca.env["CDLCCA_API_KEY"] = setting
        with serving(cdlcca, "--no-trainer") as api:
            assert [works(api, generated), works(api, "next")] == expected
    del cdlcca.env["CDLCCA_API_KEY"]
    assert "retired" in cdlcca.refusal("serve", "--port", free_port())


def test_stopping_lets_a_request_in_flight_finish(deploy, tmp_path):
    cdlcca = deploy(tmp_path)
    body = b'{"ratings": [{"user": "last", "domain": "book", "item": "x"}]}'
    head = (
        f"POST /ratings HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        f"Expect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with serving(cdlcca) as api, socket.create_connection(("127.0.0.1", api.port), 60) as client:
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(1000)
        api.process.popen.terminate()
        wait_for(lambda: not is_listening(api.port))
        client.sendall(body)
        assert b"200 OK" in client.recv(1000)
        assert api.process.popen.wait(60) == 0
    with open_store(cdlcca) as store:
        assert len(store.ratings.of_user("last")) == 1


def test_workers_outlast_a_cleaner_and_a_kill_but_not_their_parent(deploy, tmp_path):
    def clean_temporary_folder():
        time.sleep(0.3)  # A request is counted just after its answer is sent.
        for counts in tmp_path.glob("cdlcca-metrics-*"):
            shutil.rmtree(counts)

    cdlcca = deploy(tmp_path)
    cdlcca.env["TMPDIR"] = str(tmp_path)
    with serving(cdlcca, "--no-trainer") as api:
        assert any(tmp_path.glob("cdlcca-metrics-*"))
        clean_temporary_folder()
        before = api.top("user0")
        clean_temporary_folder()
        assert api.metric("cdlcca_database_up") == 1
        api.top("user0")
        assert api.metric('cdlcca_requests_total{method="GET",route="/recommend"') == 1
        clean_temporary_folder()
        os.kill(api.process.events("worker started")[0]["pid"], signal.SIGKILL)
        assert api.top("user0") == before
        api.process.popen.kill()
        wait_for(lambda: not is_listening(api.port))


def test_ctrl_c_during_training_stops_cleanly_and_keeps_the_job(deploy, tmp_path):
    cdlcca = deploy(tmp_path)
    with open_store(cdlcca) as store, store.database.hold(IMPORT_LOCK), serving(cdlcca) as api:
        job = api("POST /admin/retrain")["job"]
        wait_for(lambda: api.process.events("job started"))
        os.killpg(api.process.popen.pid, signal.SIGINT)  # as a terminal does
        assert api.process.popen.wait(60) == 0
        assert (store.jobs.get(job).state, store.jobs.get(job).attempt) == ("queued", 0)
        assert "Traceback" not in api.process.log()


def test_a_database_that_hangs_gives_a_503(deploy, postgres, tmp_path):
    with postgres.empty_database() as url, serving(deploy(tmp_path, database_url=url), "--no-trainer") as api:
        with psycopg.connect(url) as connection:
            connection.execute("LOCK ratings IN ACCESS EXCLUSIVE MODE")
            assert "not answered" in api.refusal(503, "GET /recommend", user="user0", target="music")
        assert len(api.top("user0")) == 10


def test_what_keeps_the_service_from_starting_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in keyed(tmp_path).refusal("serve", "--port", taken.getsockname()[1])
    nowhere = keyed(tmp_path, database_url=f"postgresql://ann:hush@127.0.0.1:{free_port()}/shop")
    message = nowhere.refusal("serve", "--port", free_port())
    assert ("database is not available" in message, "hush" in message) == (True, False)
    assert "CDLCCA_REDIS_URL" in keyed(tmp_path, redis_url="redis://127.0.0.1:1?tiemout=1").refusal(
        "serve", "--port", free_port()
    )
