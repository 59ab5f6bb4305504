"""Clients that write through one replica and read through another, and check every answer as they go."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import httpx

from tests.support.servers import wait_for
from tests.support.service import Api, detail_of
from tests.support.tastes import items

CLIENTS = 4
MUSIC = items("music")


class Failure(NamedTuple):
    kind: str  # "503", or "lost" for a connection that broke
    detail: str


class Traffic:
    """A wrong answer, or any error but those two kinds, ends the traffic and fails the drill."""

    def __init__(self, ports, pause):
        self._ports, self._pause = ports, pause
        self._stopping = threading.Event()
        self.failures, self.rounds, self.requests = [], [0] * CLIENTS, [0] * CLIENTS
        self.acknowledged = [{} for _ in range(CLIENTS)]  # for each client's user, item: rating

    @contextmanager
    def flowing(self):
        with ThreadPoolExecutor(CLIENTS) as pool:
            self._clients = [pool.submit(self._client, number) for number in range(CLIENTS)]
            try:
                yield self
            finally:
                self._stopping.set()
        for client in self._clients:
            client.result()

    def go_on(self, rounds=10):
        """Waits until every client has finished this many more rounds."""
        goals = [done + rounds for done in self.rounds]

        def reached():
            for client in self._clients:
                if client.done():
                    client.result()
            return all(done >= goal for done, goal in zip(self.rounds, goals, strict=True))

        wait_for(reached, 240)

    def take_failures(self):
        taken, self.failures = self.failures, []
        return taken

    def _client(self, number):
        chance, user, rated = random.Random(number), f"client {number}", self.acknowledged[number]
        with ExitStack() as stack:
            replicas = [stack.enter_context(Api(port)) for port in self._ports]
            while not self._stopping.wait(self._pause):
                item = chance.choice(MUSIC)
                row = {"user": user, "domain": "music", "item": item}
                if item in rated:
                    self._send(number, chance.choice(replicas), "DELETE", "/ratings", params=row)
                    del rated[item]
                else:
                    row["rating"] = chance.randint(1, 5)
                    self._send(number, chance.choice(replicas), "POST", "/ratings", json={"ratings": [row]})
                    rated[item] = row["rating"]
                for api in replicas:
                    asked = {"user": user, "target": "music", "k": 1000}
                    answer = self._send(number, api, "GET", "/recommend", params=asked).json()
                    assert set(old_items(answer)) == set(MUSIC) - rated.keys()
                # Items that no model was trained on give every refresh something to publish.
                release = {"domain": "music", "item": f"new {self.rounds[number] // 200}"}
                row = release | {"user": f"user{chance.randrange(1, 300)}", "rating": chance.randint(4, 5)}
                self._send(number, chance.choice(replicas), "POST", "/ratings", json={"ratings": [row]})
                method, path, options = _another_read(chance, item)
                self._send(number, chance.choice(replicas), method, path, **options)
                self.rounds[number] += 1

    def _send(self, number, api, method, path, **options):
        """Tries until it succeeds, so that what the client believes is exactly what was acknowledged."""
        while True:
            self.requests[number] += 1
            try:
                reply = api.request(method, path, **options)
                if reply.is_success:
                    return reply
                self.failures.append(Failure("503", detail_of(reply, 503)))
            except httpx.TransportError as error:
                self.failures.append(Failure("lost", repr(error)))
            assert not self._stopping.wait(0.1), self.failures[-1]


def old_items(answer):
    """The scores in an answer, without the items that the traffic has brought."""
    return {
        entry["item"]: entry["score"] for entry in answer["items"] if not entry["item"].startswith("new ")
    }


def _another_read(chance, item):
    someone = {"user": f"user{chance.randrange(10**6 if chance.random() < 0.3 else 300)}", "target": "music"}
    visitor = {"target": "book", "ratings": [{"domain": "music", "item": item, "rating": 5}]}
    return chance.choice(
        [
            ("GET", "/recommend", {"params": someone}),
            ("GET", "/recommend", {"params": someone | {"exclude": item, "offset": 10}}),
            ("POST", "/recommend", {"json": visitor}),
            ("POST", "/predict", {"json": someone | {"items": MUSIC}}),
            ("GET", "/similar", {"params": {"domain": "music", "item": item, "target": "book"}}),
            ("GET", "/explain", {"params": someone | {"item": item}}),
            ("GET", "/ratings", {"params": {"user": someone["user"]}}),
        ]
    )
