"""Clients that offer another protocol, and clients that stop half-way."""

import json
import socket
import time
from http.client import HTTPResponse

import pytest

from cdlcca_service.web import protocol
from cdlcca_store import Settings, Store
from tests.support.service import ADMIN_KEY
from tests.support.threaded import serving_here

PATIENCE = 0.6
OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"
POST = (
    f"POST /ratings HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    "Content-Type: application/json\r\n"
).encode()
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("connections"), admin_key=ADMIN_KEY)
    with serving_here(settings) as api, Store(settings) as api.store:
        api("PUT /admin/domains/book", {"scale": None})
        yield api


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(protocol, "PATIENCE_SECONDS", PATIENCE)


def connect(api):
    return socket.create_connection(("127.0.0.1", api.port), 15)


def status_of(link):
    with HTTPResponse(link) as reply:
        reply.begin()
        reply.read()
        return reply.status


def body_for(user):
    return json.dumps({"ratings": [{"user": user, "domain": "book", "item": "a"}]}).encode()


@pytest.mark.parametrize("piece", [7, 10**6])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_an_offer_of_http2_is_passed_over(api, is_chunked, piece):
    with connect(api) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for turn in range(2):
            body = body_for(user := f"java {is_chunked} {piece} {turn}")
            if is_chunked:
                rest = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
            else:
                rest = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            request = POST + OFFER + rest
            for start in range(0, len(request), piece):
                link.sendall(request[start : start + piece])
                time.sleep(0.001)
            assert status_of(link) == 200
            assert len(api("GET /ratings", user=user)["ratings"]) == 1


def test_a_request_for_a_tunnel_is_refused(api):
    with connect(api) as link:
        link.sendall(b"CONNECT /healthz HTTP/1.1\r\n" + OFFER + b"\r\n")
        assert status_of(link) == 400


def test_a_connection_that_stops_half_way_is_closed(api, impatient):
    unauthorised = b"POST /ratings HTTP/1.1\r\nContent-Length: 9\r\n\r\n"
    # What is sent and answered first; what is sent then; and the start of the last answer.
    cases = [
        (None, b"", b""),
        (None, HEALTH[:20], b"HTTP/1.1 408"),
        (None, POST + b"Content-Length: 9\r\n\r\n{", b"HTTP/1.1 408"),
        (None, POST + OFFER + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n", b"HTTP/1.1 408"),
        (HEALTH, HEALTH[:20], b"HTTP/1.1 408"),
        (HEALTH + HEALTH[:20], b"", b"HTTP/1.1 408"),
        (HEALTH, b"\r\n", b""),
        (unauthorised, b"{", b""),
    ]
    links = [connect(api) for _ in cases]
    for link, (first, then, _) in zip(links, cases, strict=True):
        if first:
            link.sendall(first)
            status_of(link)
        link.sendall(then)
    for link, case in zip(links, cases, strict=True):
        with link, link.makefile("rb") as rest:
            assert rest.read()[:12] == case[2], case


@pytest.mark.parametrize("start", [b"GET /healthz HTTP/1.1\r\nX: ", POST + b"Content-Length: 999\r\n\r\n"])
def test_a_trickle_does_not_keep_a_connection(api, impatient, start):
    def trickle():
        for _ in range(200):
            link.sendall(b" ")
            time.sleep(0.05)

    with connect(api) as link:
        link.sendall(start)
        with pytest.raises(ConnectionError):
            trickle()


def test_a_steady_upload_a_slow_answer_and_an_idle_connection_are_left_alone(api, impatient):
    body = body_for("slow") + b" " * 20_000
    with connect(api) as idle, connect(api) as link:
        idle.sendall(HEALTH)
        assert status_of(idle) == 200
        link.sendall(POST + b"Content-Length: %d\r\n\r\n" % len(body))
        with api.store.database.write():
            for start in range(0, len(body), 1000):
                link.sendall(body[start : start + 1000])
                time.sleep(PATIENCE / 12)
            time.sleep(1.5 * PATIENCE)
        assert status_of(link) == 200
        idle.sendall(HEALTH)
        assert status_of(idle) == 200


def test_a_405_names_every_method_of_the_path(api):
    for path, allowed in [("/ratings", "DELETE, GET, HEAD, POST"), ("/users", "DELETE"), ("/", "GET, HEAD")]:
        reply = api.patch(path)
        assert (reply.status_code, reply.headers["Allow"]) == (405, allowed)
        assert all(api.request(method, path).status_code != 405 for method in allowed.split(", "))
