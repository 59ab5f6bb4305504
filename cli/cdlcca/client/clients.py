"""The two clients. They differ only in how they wait."""

import asyncio
import time
from typing import Any, Self, TypeVar

import httpx

from cdlcca.client.answers import Job
from cdlcca.client.calls import Call
from cdlcca.client.errors import JobError
from cdlcca.client.routes import Routes
from cdlcca.client.wire import Wire

T = TypeVar("T")

_TIMEOUT, _PATIENCE, _POLL = 30.0, 3600.0, 0.5  # seconds


class Client(Routes):
    """Calls the service at `url` with a `key`.

    `timeout` is in seconds. Other options, such as `verify`, go to httpx.
    """

    def __init__(
        self, url: str, key: str | None = None, *, timeout: float | None = _TIMEOUT, **options: Any
    ) -> None:
        self._wire = Wire(url, key)
        self._http = httpx.Client(base_url=self._wire.address, timeout=timeout, **options)

    def __repr__(self) -> str:
        return f"Client({self._wire.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the client's connections."""
        self._http.close()

    def wait(self, job: str | Job, *, within: float = _PATIENCE, every: float = _POLL) -> Job:
        """Waits for a job to end.

        Args:
            job: The job, or its id.
            within: How many seconds to wait at most.
            every: How many seconds to leave between polls.

        Returns:
            The finished job.

        Raises:
            JobError: If the job fails, or does not end in time.
        """
        deadline = time.monotonic() + within
        while not _is_done(found := self.job(job), deadline):
            time.sleep(every)
        return found

    def _send(self, call: Call[T]) -> T:
        with self._wire.sending(call):
            reply = self._http.send(self._wire.request(self._http, call))
        return self._wire.answer(call, reply)


class AsyncClient(Routes):
    """As `Client`, for asyncio: every method is awaited."""

    def __init__(
        self, url: str, key: str | None = None, *, timeout: float | None = _TIMEOUT, **options: Any
    ) -> None:
        self._wire = Wire(url, key)
        self._http = httpx.AsyncClient(base_url=self._wire.address, timeout=timeout, **options)

    def __repr__(self) -> str:
        return f"AsyncClient({self._wire.address!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Closes the client's connections."""
        await self._http.aclose()

    async def wait(self, job: str | Job, *, within: float = _PATIENCE, every: float = _POLL) -> Job:
        """Waits for a `job` as `Client.wait` does, and returns it once it is done."""
        deadline = time.monotonic() + within
        while not _is_done(found := await self.job(job), deadline):  # noqa: ASYNC110, as the job is remote
            await asyncio.sleep(every)
        return found

    async def _send(self, call: Call[T]) -> T:
        with self._wire.sending(call):
            reply = await self._http.send(self._wire.request(self._http, call))
        return self._wire.answer(call, reply)


def _is_done(job: Job, deadline: float) -> bool:
    if job.state == "failed":
        raise JobError(f"The job {job.job} failed. {job.error}")
    if job.state != "done" and time.monotonic() >= deadline:
        raise JobError(f"The job {job.job} is still {job.state}, and the wait is over.")
    return job.state == "done"
