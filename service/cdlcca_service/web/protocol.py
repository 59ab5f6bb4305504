"""What is refused before it is a request. Uvicorn alone would keep a head of any size, and answer in text."""

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from cdlcca_service.web.problems import problem

_MAX_URL = 2**16 - 1  # the parser's own limit
_MAX_HEAD = 2**20


class BoundedProtocol(HttpToolsProtocol):
    url = b""
    _head_size: int | None = None  # None while no head is arriving

    def on_message_begin(self) -> None:
        self._head_size = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_size = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_size is not None and not self.transport.is_closing():
            self._head_size += len(data)
            if self._head_size > _MAX_HEAD:
                self._refuse(431, "The headers are larger than 1 MB.")

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "The request is not valid HTTP. In a URL, percent-encode spaces and accents.")

    def _refuse(self, status: int, detail: str) -> None:
        if len(self.url) > _MAX_URL:
            status, detail = 414, "The URL is longer than 64 KB: send long filters in POST /recommend."
        reply = problem(status, detail, {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
        self.transport.close()
