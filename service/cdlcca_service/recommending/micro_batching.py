"""Answers together the requests that arrive together, so that they share a query, a call and a thread."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

Request = TypeVar("Request")
Response = TypeVar("Response")

_LARGEST_BATCH = 32


class MicroBatcher(Generic[Request, Response]):
    """A batch is what one turn of the event loop brings, so no request waits for company.

    Its work starts after its last request came, and so sees every write that any of its senders knew of.

    Args:
        handle: Takes a batch of requests, and gives a response for each.
    """

    def __init__(self, handle: Callable[[list[Request]], Awaitable[list[Response]]]) -> None:
        self._handle = handle
        self._open: dict[Hashable, tuple[list[Request], asyncio.Task[list[Response]]]] = {}

    async def submit(self, kind: Hashable, request: Request) -> Response:
        """Answers a `request` in a batch with others of its `kind`, whose failure it shares too."""
        if kind not in self._open:
            batch: list[Request] = []
            self._open[kind] = batch, asyncio.create_task(self._run(kind, batch))
        batch, responses = self._open[kind]
        place = len(batch)
        batch.append(request)
        if len(batch) == _LARGEST_BATCH:
            del self._open[kind]
        return (await responses)[place]

    async def _run(self, kind: Hashable, batch: list[Request]) -> list[Response]:
        self._open.pop(kind, None)
        return await self._handle(batch)
