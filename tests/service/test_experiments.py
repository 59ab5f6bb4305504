"""Experiments as a team meets them: over HTTP, from the client and from the command."""

import csv
import io

import pytest
from typer.testing import CliRunner

from cdlcca import ApiError, Client
from cdlcca.main import app
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support.servers import wait_for
from tests.support.service import ADMIN_KEY, open_store
from tests.support.threaded import serving_here

USERS = [f"user{number}" for number in range(40)]


@pytest.fixture(scope="module")
def store(deploy, tmp_path_factory):
    with open_store(deploy(tmp_path_factory.mktemp("experiments"))) as store:
        (outcome,) = train(store, TrainingRequest(targets=("music",), without=("book",), activate=False))
        store.other = outcome.model
        yield store


@pytest.fixture(scope="module")
def worker(store):
    with serving_here(store.settings) as api:
        yield api


@pytest.fixture
def api(worker):
    yield worker
    worker("DELETE /admin/experiments/music")


def run(store, *words):
    done = CliRunner().invoke(
        app, words, env={"CDLCCA_HOME": str(store.settings.home)}, catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return done.stdout


def lists(api, **query):
    return {user: api("GET /recommend", user=user, **{"target": "music", "k": 4} | query) for user in USERS}


@pytest.mark.parametrize("is_popular", [True, False])
def test_each_arm_gets_its_own_lists_everywhere(api, store, is_popular):
    asking = {"personal": False} if is_popular else {"model": store.other}
    expected = {"active": lists(api), "control": lists(api, **asking)}
    assert expected["active"] != expected["control"]
    api("PUT /admin/experiments/music", {"control": "popular" if is_popular else store.other, "share": 0.5})

    answers = lists(api)
    arms = {user: answer["arm"] for user, answer in answers.items()}
    assert set(arms.values()) == {"control", "active"}
    assert answers == {user: expected[arm][user] | {"arm": arm} for user, arm in arms.items()}
    assert all(api("POST /recommend", {"user": u, "target": "music", "k": 4}) == answers[u] for u in USERS)
    with serving_here(store.settings) as replica:
        assert lists(replica) == answers

    wanted = [(user, row["item"], arms[user]) for user in sorted(USERS) for row in answers[user]["items"]]
    for who in (["--all"], [f"--user={user}" for user in sorted(USERS)]):
        rows = csv.DictReader(io.StringIO(run(store, "recommend", "--target", "music", "-k", "4", *who)))
        assert [(row["user"], row["item"], row["arm"]) for row in rows if row["user"] in arms] == wanted

    api("DELETE /admin/experiments/music")
    assert lists(api) == expected["active"]


def test_a_request_that_asks_for_a_list_by_name_gets_it(api, store):
    askings = [{"personal": False}, {"model": api.model()}]
    before = [lists(api, **asking) for asking in askings]
    api("PUT /admin/experiments/music", {"control": store.other, "share": 0.5})
    for asking, expected in zip(askings, before, strict=True):
        for user, answer in lists(api, **asking).items():
            assert (answer.pop("arm") in ("control", "active"), answer) == (True, expected[user])
    assert "arm" not in api("POST /recommend", {"target": "music", "ratings": []})
    assert "arm" not in api("GET /recommend", user="user0", target="book")


def test_the_client_and_the_command_read_a_planted_lift(api, store):
    run(store, "experiments", "start", "music", "--control", "popular", "--share", "0.5")
    with Client(str(api.base_url), ADMIN_KEY, trust_env=False) as client:
        (running,) = client.experiments()
        assert client.start_experiment("music", control="popular", share=0.5) == running
        assert client.experiment("music").verdict == "too few to tell"
        arms = {f"user{n}": client.recommend(f"user{n}", target="music", k=1).arm for n in range(300)}
        picks = [(user, item) for user, arm in arms.items() for item in ("xyz" if arm == "active" else "xy")]
        client.rate([{"user": user, "domain": "music", "item": item, "rating": 5} for user, item in picks])

        found = client.experiment("music")
        assert (found.lift.mean, found.verdict) == (pytest.approx(0.5), "helps")
        assert found.arms["control"].picks == 2 * found.arms["control"].users
        assert "+50.0%" in run(store, "experiments", "show", "music")
        assert "popular" in run(store, "experiments", "list")
        run(store, "experiments", "end", "music")
        client.end_experiment("music")
        with pytest.raises(ApiError, match="No experiment"):
            client.experiment("music")


def test_bad_experiments_are_refused(api):
    route = "PUT /admin/experiments/music"
    for share in (0, 1, 10, "0.5", True):
        assert "share" in api.refusal(422, route, {"control": "popular", "share": share})
    assert "popular" in api.refusal(404, route, {"control": api.model("book"), "share": 0.5})
    assert "musik" in api.refusal(404, "PUT /admin/experiments/musik", {"control": "popular", "share": 0.5})
    assert api("GET /admin/experiments") == {"experiments": []}


def test_a_damaged_control_fails_no_request(api, store):
    def models():
        return {answer["model"] for answer in lists(api).values()}

    active, split = api.model(), {"control": store.other, "share": 0.5}
    api("PUT /admin/experiments/music", split)
    manifest = store.registry.folder(store.other) / "manifest.json"
    whole = manifest.read_bytes()
    manifest.write_bytes(whole[:-9])
    try:
        wait_for(lambda: models() == {active})
        assert "cannot be loaded" in api.refusal(409, "PUT /admin/experiments/music", split)
        assert api("GET /readyz") == {"status": "ok"}
    finally:
        manifest.write_bytes(whole)
    wait_for(lambda: models() == {active, store.other})
