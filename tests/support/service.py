"""A real `cdlcca serve` on loopback, and the fixtures that give it a trained store."""

import json
import os
import signal
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from cdlcca_store import Settings, Store
from cdlcca_store.backup import back_up, restore
from tests.support.command import Command
from tests.support.servers import RedisServer, free_port, is_listening, wait_for
from tests.support.tastes import plant

API_KEY, ADMIN_KEY = "the-api-key-of-the-tests", "the-admin-key-of-the-tests"


class Process:
    """A running command, with its log. Leaving it ends the command and all its children."""

    def __init__(self, cdlcca, *words):
        self._log = cdlcca.folder / f"{words[0]}-{free_port()}.log"
        with self._log.open("w") as log:
            self.popen = cdlcca.start(*words, stdout=log, stderr=log, start_new_session=True)

    def log(self):
        return self._log.read_text()

    def events(self, name):
        lines = [json.loads(line) for line in self.log().split("\n")[:-1]]
        return [line for line in lines if line["event"] == name]

    def stop(self):
        self.popen.terminate()
        return self.popen.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)


class Api(httpx.Client):
    """Opens a connection for each request, so that every worker gets asked."""

    def __init__(self, port, key=ADMIN_KEY):
        headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
        super().__init__(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False)
        self.port = port

    def __call__(self, route, body=None, /, **query):
        """`api("GET /ratings", user="ann")` expects success, and returns the JSON."""
        reply = self.request(*route.split(), json=body, params=query)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def refusal(self, status, route, body=None, /, **query):
        """Expects a problem with this status, and returns its sentence."""
        return detail_of(self.request(*route.split(), json=body, params=query), status)

    def top(self, user, target="music", **query):
        return [entry["item"] for entry in self("GET /recommend", user=user, target=target, **query)["items"]]

    def model(self, target="music"):
        return self("GET /recommend", user="user0", target=target)["model"]

    def rate(self, user, domain, items, rating=5, **fields):
        rows = [{"user": user, "domain": domain, "item": item, "rating": rating, **fields} for item in items]
        return self("POST /ratings", {"ratings": rows})

    def outcome(self, job):
        def ended():
            found = self(f"GET /admin/jobs/{job}")
            return found["state"] in ("done", "failed") and found

        return wait_for(ended, 240)

    def retrain(self, **body):
        return self.outcome(self("POST /admin/retrain", body)["job"])

    def metric(self, series):
        lines = self.get("/metrics").text.splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(series))


def detail_of(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def keyed(folder, **settings):
    folder.mkdir(exist_ok=True)
    return Command(folder, **{"api_key": API_KEY, "admin_key": ADMIN_KEY} | settings)


def open_store(cdlcca):
    """The store that the command uses."""
    given = {name[7:].lower(): value for name, value in cdlcca.env.items() if name.startswith("CDLCCA_")}
    return Store(Settings(**given))


@contextmanager
def serving(cdlcca, *words, workers=1):
    port = free_port()
    with Process(cdlcca, "serve", *words, "--workers", workers, "--port", port) as process, Api(port) as api:

        def started():
            assert process.popen.poll() is None, process.log()
            return is_listening(port) and process.events("serving")

        wait_for(started, 240)
        api.cdlcca, api.process = cdlcca, process
        yield api


@pytest.fixture(scope="session")
def trained_backup(tmp_path_factory):
    """Trains once. Restoring the backup is the quickest way to a trained store of either kind."""
    cdlcca = keyed(tmp_path_factory.mktemp("trained"))
    with open_store(cdlcca) as store:
        plant(store)
        cdlcca("train")
        back_up(store, cdlcca.folder / "backup", lambda *_: None)
    return cdlcca.folder / "backup"


@pytest.fixture(scope="session")
def deploy(trained_backup):
    """`deploy(folder, **settings)` gives a command whose store is trained."""

    def deploy(folder, **settings):
        cdlcca = keyed(folder, **settings)
        with open_store(cdlcca) as store:
            restore(store, trained_backup, lambda *_: None)
        return cdlcca

    return deploy


@pytest.fixture(scope="session", params=["embedded", "postgres and redis"])
def api(request, deploy, tmp_path_factory):
    """Shared by many tests, so each keeps to users and items of its own."""
    folder, settings = tmp_path_factory.mktemp("served"), {}
    with ExitStack() as stack:
        if request.param != "embedded":
            settings["database_url"] = stack.enter_context(
                request.getfixturevalue("postgres").empty_database()
            )
            settings["redis_url"] = stack.enter_context(RedisServer(folder)).url
        yield stack.enter_context(serving(deploy(folder, **settings), "--no-trainer", workers=2))
