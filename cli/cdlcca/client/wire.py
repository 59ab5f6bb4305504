"""Between a call and httpx: the request, the answer, and a sentence for whatever goes wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import httpx

from cdlcca.client.calls import Call
from cdlcca.client.errors import ApiError, NoAnswerError
from cdlcca.client.values import plain

T = TypeVar("T")

_EXCERPT = 200  # characters of a page that is not the service's


class Wire:
    """Builds the requests for the service at `url` with its `key`, and reads the replies."""

    def __init__(self, url: str, key: str | None) -> None:
        # Neither message repeats what was given, which may be the key.
        if not re.match(r"https?://[^/]", url, re.IGNORECASE):
            raise ValueError("The first argument must be the service's URL, such as http://127.0.0.1:8000.")
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError("The key holds a character that a header cannot carry.")
        self.address = str(httpx.URL(url).copy_with(userinfo=b"", query=None)).rstrip("/")

    def request(self, http: httpx.Client | httpx.AsyncClient, call: Call[T]) -> httpx.Request:
        """Returns the request for a `call`, built by the client `http`, with the key in its header."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        if call.method not in ("GET", "DELETE"):
            return http.build_request(call.method, call.path, headers=headers, json=plain(call.fields))
        try:
            return http.build_request(call.method, call.path, headers=headers, params=plain(call.fields))
        except httpx.InvalidURL:
            raise ApiError(f"The query is too long for {call.method} {call.path}.") from None

    @contextmanager
    def sending(self, call: Call[T]) -> Iterator[None]:
        """Turns a time-out or a broken connection during a `call` into `NoAnswerError`."""
        try:
            yield
        except httpx.TimeoutException as error:
            raise NoAnswerError(f"{call.method} {call.path} timed out at {self.address}.") from error
        except httpx.ConnectError as error:
            raise NoAnswerError(
                f"Cannot connect to {self.address}: {error}. Is the service running?"
            ) from error
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise NoAnswerError(f"{call.method} {call.path} broke off at {self.address}: {cause}.") from error

    def answer(self, call: Call[T], reply: httpx.Response) -> T:
        """Returns what the `call` reads from its `reply`, or raises `ApiError` with the service's reason."""
        with suppress(ValueError, KeyError, TypeError):
            if reply.is_success:
                return call.read(reply)
            if isinstance(detail := reply.json()["detail"], str):
                raise ApiError(detail, reply.status_code)
        page = reply.text.replace(self._key, "[key]") if self._key else reply.text  # a proxy may echo headers
        words = " ".join(re.sub(r"<[^<>]*>", " ", page).split())[:_EXCERPT] or reply.reason_phrase
        raise ApiError(f"{self.address} did not answer as cdlcca does: {words}", reply.status_code)
