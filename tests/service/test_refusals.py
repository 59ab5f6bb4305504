"""Whatever is wrong with a request, the answer is a problem that names it, and nothing is stored."""

import json
import re
import socket
from http.client import HTTPResponse

import pytest

from tests.support.service import ADMIN_KEY, API_KEY, Api, detail_of

JSON = {"Content-Type": "application/json"}
OPEN = {"/healthz", "/readyz"}


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/recommend?user=a&target=musik", 404, "'musik'. The domains are"),
        ("/recommend?user=a&target=music&source=bok", 404, "'bok'"),
        ("/recommend?user=a&target=music&source=bok&personal=false", 404, "'bok'"),
        ("/recommend?target=music", 422, "'user' is missing"),
        ("/recommend?usr=a&target=music", 422, "^The parameter 'usr' is not one"),
        ("/recommend?user=&target=music", 422, "user id is empty"),
        ("/recommend?user=a&user=b&target=music", 422, "'user' is given more than once"),
        ("/recommend?user=%FF&target=music", 422, "UTF-8"),
        ("/recommend?user=a%00&target=music", 422, "control character"),
        ("/recommend?user=a&target=music&k=0", 422, "'k'"),
        ("/recommend?user=a&target=music&k=ten", 422, "'k'"),
        ("/recommend?user=a&target=music&offset=1001", 422, "'offset'"),
        ("/recommend?user=a&target=music&personal=maybe", 422, "'personal'"),
        ("/similar?domain=book&item=book0.00&target=", 404, "no domain ''"),
        ("/ratings?user=%FF", 422, "UTF-8"),
        ("/ratings?user=a&domain=%00", 404, "no domain"),
        ("/items?domain=bok", 404, "'bok'"),
        ("/items?domain=book&q=a", 422, "'q'"),
        ("/items?domain=book&search=%00", 422, "NUL"),
        ("/admin/users?domain=bok", 404, "'bok'"),
        ("/admin/users?search=%00", 422, "NUL"),
        ("/console/%2e%2e/app.py", 404, "no route"),
        ("/domains?name=book", 422, "'name'"),
        ("/admin/jobs/a%00", 404, "no job"),
        ("/recommend/", 404, "no route"),
        ("/users?user=a", 405, "does not take GET"),
    ],
)
def test_a_bad_query(api, path, status, cause):
    assert re.search(cause, detail_of(api.get(path), status))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"rating": NaN', r"ratings\[1\].rating"),
        ('"rating": -1e999', "finite"),
        ('"rating": 1e39', "off the scale 1:5"),
        ('"rating": 1' + "0" * 400, "rating"),
        ('"rating": 1' + "0" * 5000, "JSON"),
        ('"rating": false', "number"),
        ('"rating": "4"', "number"),
        ('"rating": ' + "[" * 50_000, "JSON"),
        ('"stars": 4', "stars"),
        ('"\\ud800": 4', "ratings"),
        ('"timestamp": "3000-01-01"', "ahead"),
        ('"timestamp": "last week"', "timestamp"),
        ('"timestamp": 1' + "0" * 400, "timestamp"),
        ('"user": "\\udfff"', "Unicode"),
        ('"user": 1.5', "text or a whole number"),
        ('"item": true', "text or a whole number"),
        ('"domain": "click", "rating": 4', "without a scale"),
        ('"rating": 4,', "JSON"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_rating(api, fields, cause):
    row = '"user": "clumsy", "domain": "book", "item": "x"'
    reply = api.post("/ratings", content=f'{{"ratings": [{{{row}}}, {{{row}, {fields}}}]}}', headers=JSON)
    assert re.search(cause, detail_of(reply, 422))
    assert api("GET /ratings", user="clumsy") == {"ratings": []}


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("POST /recommend", {"target": "music"}, 422, "needs a user"),
        ("POST /recommend", {"user": "a", "target": "music", "k": True}, 422, "'k'"),
        (
            "POST /recommend",
            {"target": "music", "ratings": [{"domain": "book", "item": "x", "rating": 9}]},
            422,
            "scale",
        ),
        ("POST /recommend", {"target": "music", "ratings": [{"domain": "bok", "item": "x"}]}, 404, "bok"),
        ("POST /recommend", [], 422, "The body"),
        ("POST /predict", {"user": "a", "target": "music", "items": ["x"] * 10_001}, 422, "10000"),
        ("POST /explain", {"target": "music", "item": "music0.00"}, 422, "needs a user"),
        ("POST /ratings", None, 422, "body is missing"),
        ("POST /admin/retrain", {"target": "musik"}, 404, "musik"),
        ("POST /admin/retrain", {"source": "book", "target": "book"}, 422, "differ"),
        ("POST /admin/models/none/activate", None, 404, "no model"),
        ("PUT /admin/domains/Books", {"scale": None}, 422, "cannot name a domain"),
        ("PUT /admin/domains/tea", {"scale": [5, 1]}, 422, "low end"),
        ("PUT /admin/domains/tea", {}, 422, "'scale' is missing"),
    ],
)
def test_a_bad_body(api, route, body, status, cause):
    assert cause in api.refusal(status, route, body)


def test_a_body_must_be_json(api):
    assert "Content-Type" in detail_of(api.post("/ratings", data={"ratings": "[]"}), 422)
    assert "UTF-8" in detail_of(api.post("/ratings", content=b'{"ratings": "\xe9"}', headers=JSON), 422)


def test_a_body_over_the_limit_is_refused_with_or_without_a_length(api):
    padded = b'{"ratings": []}'.ljust(8 * 2**20)
    kept_alive = JSON | {"Connection": "keep-alive"}
    assert api.post("/ratings", content=padded, headers=JSON).json()["stored"] == 0
    for content in (padded + b" ", iter([padded, b" "])):
        assert "8 MB" in detail_of(api.post("/ratings", content=content, headers=kept_alive), 413)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"hello\r\n\r\n", 400),
        (b"GET /recommend?user=" + b"a" * 2**16 + b" HTTP/1.1\r\n\r\n", 414),
        (b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(2**20 + 1, b"a"), 431),
    ],
    ids=["not HTTP", "long URL", "endless header"],
)
def test_what_is_no_request_gets_a_problem_too(api, sent, status):
    with socket.create_connection(("127.0.0.1", api.port), 60) as client, HTTPResponse(client) as reply:
        client.sendall(sent)
        reply.begin()
        assert (reply.status, json.load(reply)["status"]) == (status, status)


def test_every_route_is_closed_but_the_open_ones(api):
    paths = api("GET /openapi.json")["paths"]
    with Api(api.port, "a wrong key") as stranger, Api(api.port, API_KEY) as application:
        for path in paths.keys() - OPEN:
            for method, operation in paths[path].items():
                assert operation["security"]
                stranger.refusal(401, f"{method} {path}")
                if path.startswith("/admin"):
                    application.refusal(403, f"{method} {path}")
        assert application.top("user0") == api.top("user0")
        assert all(stranger.get(path).is_success for path in OPEN)
        for header in (ADMIN_KEY, f"Basic {ADMIN_KEY}", "Bearer", f"Bearer {ADMIN_KEY[:-1]}", b"Bearer \xff"):
            detail_of(stranger.get("/domains", headers={"Authorization": header}), 401)


def test_the_docs_page_needs_neither_a_key_nor_the_internet(api):
    with Api(api.port, "a wrong key") as stranger:
        links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", stranger.get("/docs").text)
        assert len(links) >= 3
        assert all(link.startswith("./") and stranger.get(link).is_success for link in links)
