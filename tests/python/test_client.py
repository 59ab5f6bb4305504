"""The clients, against a real service and against what may stand in its way."""

import asyncio
import inspect
import json
import re
import socket
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import numpy as np
import pandas as pd
import pytest

from cdlcca import ApiError, AsyncClient, Client
from cdlcca.arguments import ListArguments
from cdlcca.client import JobError, NoAnswerError
from cdlcca.client.calls import Route
from cdlcca.client.routes import Routes
from tests.support.service import ADMIN_KEY, API_KEY, serving
from tests.support.tastes import items

FAN = [{"domain": "book", "item": item, "rating": 5} for item in items("book", 1)[:4]]
JOB = {"job": "j", "progress": 0, "error": "It broke.", "models": [], "created": 0, "updated": 0}


@pytest.fixture(scope="module")
def url(deploy, tmp_path_factory):
    with serving(deploy(tmp_path_factory.mktemp("client")), "--no-trainer") as service:
        yield f"http://127.0.0.1:{service.port}"


@pytest.fixture(scope="module")
def api(url):
    with Client(url, ADMIN_KEY, trust_env=False) as client:
        yield client


def behind(answer, kind=Client):
    return kind("http://127.0.0.1:1/api", API_KEY, transport=httpx.MockTransport(answer))


def test_the_client_has_every_route_and_every_field(url):
    document, sent = httpx.get(f"{url}/openapi.json", trust_env=False).json(), {}

    def note(request):
        path = re.sub(r"/x\b", "/{}", request.url.path.removeprefix("/api"))
        fields = {*request.url.params, *json.loads(request.content or "{}")}
        sent.setdefault((request.method, path), set()).update(fields)
        return httpx.Response(500)

    client, lists = behind(note), {"ratings", "exclude", "category", "candidates", "source"}
    for method in [getattr(client, name) for name, each in vars(Routes).items() if isinstance(each, Route)]:
        names = inspect.signature(method).parameters
        every = {name: [] if name in ("ratings", "items") else "x" for name in names}
        if every.pop("options", None):
            every |= dict.fromkeys(ListArguments.__annotations__, "x")
        needed = {name for name in every if name in names and names[name].default is not None}
        for left_out in (set(), {"ratings"}, lists):
            with suppress(ApiError):
                method(**{n: v for n, v in every.items() if n not in left_out or n in needed})

    sent["GET", "/recommend"] |= sent["POST", "/recommend"]  # its filters go in a body
    schemas = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            fields = {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
            for name in re.findall(r"schemas/(\w+)", json.dumps(operation.get("requestBody"))):
                fields |= schemas[name]["properties"].keys()
            assert fields <= sent[method.upper(), re.sub(r"\{\w+\}", "{}", path)], (method, path)


def test_it_recommends_predicts_and_explains(api):
    top = api.recommend(user="user1", target="music", k=np.int64(3))
    best, *others = (entry.item for entry in top.items)
    assert (top.basis, best[:6]) == ("personal", "music1")
    assert [entry.item for entry in api.recommend("user1", target="music", k=2, exclude=best).items] == others
    many = np.array([best, *(f"{number:060}" for number in range(5000))])
    assert [entry.item for entry in api.recommend("user1", target="music", candidates=many).items] == [best]
    assert api.recommend(target="music", ratings=FAN, source="book").sources == ["book"]
    assert api.recommend("user1", target="music", personal=np.False_).basis == "popular"
    assert api.predict("user1", target="music", items=best).items[0].score == pytest.approx(
        top.items[0].score
    )
    assert api.explain("user1", target="music", item=best).score == pytest.approx(top.items[0].score)
    assert len(api.explain(target="music", item=best, ratings=FAN).because) == len(FAN)
    assert api.similar("book", FAN[0]["item"], target="music").items[0].item.startswith("music1")
    assert api.similar("music", best, candidates=[]).items == []
    with pytest.raises(ApiError, match="too long"):
        api.similar("music", best, exclude=many)


@pytest.mark.parametrize(("user", "stored"), [("a/b c?&#+%é☃", None), (np.int64(7), "7"), (8.0, "8")])
def test_ratings_keep_their_ids_and_times(api, user, stored):
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    rows = {"user": user, "domain": "book", "item": ["x/1", "x2"], "rating": [4.5, None], "timestamp": noon}
    assert api.rate(pd.DataFrame(rows)) == 2
    nanoseconds = np.datetime64("2024-01-31T12:00", "ns")
    assert api.rate(rows | {"item": np.uint8(3), "rating": np.float32(2), "timestamp": nanoseconds}) == 1
    found = api.ratings(user)
    assert {each.item: each.rating for each in found} == {"x/1": 4.5, "x2": None, "3": 2}
    assert {(each.user, each.timestamp) for each in found} == {(stored or user, noon)}
    api.delete_rating(user, "book", "x/1")
    assert len(api.ratings(user, "book")) == 2
    api.delete_user(user)
    assert api.ratings(user) == []


def test_it_operates_the_service(api):
    assert api.put_domain("film", (0.5, 5)).scale == (0.5, 5)
    assert api.update_items({"domain": "film", "item": "f1", "title": "Low Tide", "categories": "noir"}) == 1
    assert [found.item for found in api.items("book", search="book1.07", k=1)] == ["book1.07"]
    assert api.users("book", search="user29", k=2) == ["user29", "user290"]
    active = {domain.name: domain.model for domain in api.domains()}["music"]
    assert api.activate(active, pin=True).pinned
    assert active in [each.model for each in api.models()]
    assert api.prune(keep=5) == []
    job = api.retrain(target="music")
    assert api.job(job).job == api.jobs()[0].job == job.job
    with pytest.raises(JobError, match="still queued"):
        api.wait(job, within=0)
    with pytest.raises(ApiError) as refusal:
        api.job("..")
    assert refusal.value.status == 404
    assert api.health().status == api.ready().status == "ok"
    assert "# TYPE" in api.metrics()


def test_the_async_client_gives_the_same_answers_and_errors(api, url):
    async def ask():
        async with AsyncClient(url, f"{API_KEY}\n", trust_env=False) as client:
            calls = client.recommend("user2", target="music"), client.recommend("user2", target="musik")
            return await asyncio.gather(*calls, client.models(), return_exceptions=True)

    found, unknown, forbidden = asyncio.run(ask())
    assert found == api.recommend("user2", target="music")
    assert (unknown.status, forbidden.status) == (404, 403)
    assert unknown.detail.startswith("There is no domain 'musik'.")


def test_waiting_ends_with_the_job_and_new_fields_do_no_harm():
    states = iter(["queued", "paused", "done", "running", "failed"])

    def answer(_):
        return httpx.Response(200, json=JOB | {"state": next(states), "cost": 3})

    done = behind(answer).wait("j", every=0)
    assert (done.state, done.cost) == ("done", 3)
    with pytest.raises(JobError, match="It broke"):
        asyncio.run(behind(answer, AsyncClient).wait("j", every=0))


@pytest.mark.parametrize("status", [200, 302, 502])
@pytest.mark.parametrize("page", [f"<h1>Gateway</h1> Bearer {API_KEY}", '["Gateway"]', '{"Gateway": 1}'])
def test_a_proxys_page_is_an_error_without_the_key(status, page):
    client = behind(lambda _: httpx.Response(status, text=page))
    for call in (client.domains, client.health, lambda: client.delete_user("ann")):
        with pytest.raises(ApiError, match="Gateway") as refusal:
            call()
        assert refusal.value.status == status
        assert API_KEY not in f"{refusal.value!r} {client!r} {vars(client)}"


def test_no_answer_is_an_error_that_says_why():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.2, trust_env=False) as client:
            with pytest.raises(NoAnswerError, match="Cannot connect"):
                client.health()
            silent.listen()
            with pytest.raises(NoAnswerError, match="GET /healthz timed out"):
                client.health()


@pytest.mark.parametrize("arguments", [("secret", "http://127.0.0.1:1"), ("http://127.0.0.1:1", "secret\nb")])
def test_a_misplaced_or_broken_key_is_not_repeated(arguments):
    with pytest.raises(ValueError, match=r"URL|key") as refusal:
        Client(*arguments)
    assert "secret" not in str(refusal.value)
