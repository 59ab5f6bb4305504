"""What is settled before there is a request: a head's size, a sender's pace, and offers of another protocol.

Uvicorn alone would keep a head of any size for any time, answer in text, and lose the body after an offer.
"""

import asyncio
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from cdlcca_service.web.corking import CorkedTransport
from cdlcca_service.web.problems import problem

PATIENCE_SECONDS = 20.0
"""How long a head may take to arrive, and how long a body may stall."""

_LEAST_RATE = 1000  # bytes a second, so that a body cannot trickle for ever
_MAX_URL = 2**16 - 1  # the parser's own limit
_MAX_HEAD = 2**20
_NOT_HTTP = "The request is not valid HTTP. In a URL, percent-encode spaces and accents."


class BoundedProtocol(HttpToolsProtocol):
    """One HTTP/1.1 connection, with limits on a head's size and on how slowly a request may arrive."""

    url = b""
    _head_size: int | None = None  # None while no head is arriving
    _is_arriving = False
    _due = 0.0  # when the sender has had its time, by the clock of the loop
    _plain_head = b""  # a head that offered an upgrade, without the offer

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Starts the timer that drops a sender who is too slow."""
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, CorkedTransport(transport, self.loop))
        self._give_time()
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        """Stops the timer."""
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """Parses the `data`, and refuses a request that is not HTTP or whose head is too large."""
        if self.timeout_keep_alive_task:
            self._unset_keepalive_if_required()
            self._give_time()
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse(400, _NOT_HTTP)
        if self._head_size is not None and not self.transport.is_closing():
            self._head_size += len(data)
            if self._head_size > _MAX_HEAD:
                self._refuse(431, "The headers are larger than 1 MB.")

    def on_message_begin(self) -> None:
        """Starts to measure a new request's head, and renews the sender's time."""
        self._head_size, self._is_arriving = 0, True
        self._give_time()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        """Starts the request. If it offers an upgrade, keeps its head to parse again without the offer."""
        self._head_size = None
        if not self.parser.should_upgrade():
            super().on_headers_complete()
        elif (method := self.parser.get_method()) != b"CONNECT":
            lines = [b"%s %s HTTP/%s" % (method, self.url, self.parser.get_http_version().encode())]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self._plain_head = b"\r\n".join([*lines, b"\r\n"])

    def on_body(self, body: bytes) -> None:
        """Passes on a piece of the `body`, and extends the sender's time in proportion to its size."""
        self._due = min(self._due + len(body) / _LEAST_RATE, self.loop.time() + PATIENCE_SECONDS)
        super().on_body(body)

    def on_message_complete(self) -> None:
        """Ends the request, unless it is about to be parsed again without its offer of an upgrade."""
        if not self.parser.should_upgrade():
            self._is_arriving = False
            super().on_message_complete()

    def _parse(self, data: bytes) -> None:
        """An offer such as `Upgrade: h2c` stops the parser, so a new one reads the request without it."""
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                if not self._plain_head:
                    raise httptools.HttpParserError from None
                data, self._plain_head = self._plain_head + data[offer.args[0] :], b""
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)

    def _give_time(self) -> None:
        self._due = self.loop.time() + PATIENCE_SECONDS

    def _watch(self) -> None:
        """One timer lasts for many requests, since a timer for each would slow them all."""
        self._timer = self.loop.call_later(PATIENCE_SECONDS / 8, self._watch)
        is_answering = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        is_idle = self.timeout_keep_alive_task and not self._is_arriving
        if is_answering or is_idle or self.flow.read_paused:
            self._give_time()  # the sender is not the one who is late
        elif self.loop.time() > self._due and not self.transport.is_closing():
            is_answered = self._head_size is None and self.cycle and self.cycle.response_started
            if self._is_arriving and not is_answered:
                self._refuse(408, f"The request has not arrived within {PATIENCE_SECONDS:g} seconds.")
            else:
                self.transport.close()

    def _refuse(self, status: int, detail: str) -> None:
        if len(self.url) > _MAX_URL:
            status, detail = 414, "The URL is longer than 64 KB: send long filters in POST /recommend."
        reply = problem(status, detail, {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
        self.transport.close()
