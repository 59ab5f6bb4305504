"""Sends a response's head and body in one packet. Uvicorn writes them apart, and each write is slow."""

import asyncio


class CorkedTransport:
    """Holds a write back until the next one, or until the `loop`'s next turn if that comes first.

    It has only those methods of the `transport` that the protocol calls once a connection is made.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        """Sends the `data`, after all that was written before."""
        if self._held:
            self._held += data
            self._flush()
        else:
            self._held = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        """Closes the connection once all that was written has been sent."""
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        data, self._held = self._held, b""
        if data and not self.is_closing():
            self._transport.write(data)
