"""One worker's state, and the rule for what may run on its event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models.recommending import OptionError
from cdlcca_models.recommending.reranking import pool_size
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_service.recommending.handler import RequestHandler
from cdlcca_service.recommending.micro_batching import MicroBatcher
from cdlcca_service.recommending.requests import Asking
from cdlcca_service.recommending.responses import AnyRecommendations
from cdlcca_service.searching.finder import Finder, ItemsQuery
from cdlcca_service.watcher import Watcher
from cdlcca_store import ConflictError, InvalidError, Item, NotFoundError, Store, UnavailableError

AnyRequest = TypeVar("AnyRequest")
Result = TypeVar("Result")


class _Threads(ThreadPoolExecutor):
    def __init__(self, count: int, seconds: int) -> None:
        super().__init__(count, "cdlcca-reads")
        self._seconds = seconds

    async def run(self, work: Callable[..., Result], *arguments: object) -> Result:
        try:
            async with asyncio.timeout(self._seconds):
                return await asyncio.get_running_loop().run_in_executor(self, work, *arguments)
        except TimeoutError:
            raise UnavailableError(
                f"The database has not answered in {self._seconds} seconds, or the service is too busy."
            ) from None


class Service:
    """What one worker's routes share, and the threads that keep slow work off its event loop.

    It answers from `store`, with users' vectors in `cache` if there is one. `shared` is a folder in which the
    workers of one server share their large catalogues.
    """

    def __init__(self, store: Store, cache: VectorCache | None, shared: Path | None) -> None:
        self.store, self.cache, self.watcher = store, cache, Watcher(store, shared)
        # Reads have threads of their own, so that slow writes cannot hold them up.
        self._readers = _Threads(8, seconds=5)
        # And so has work that grows with a profile or a catalogue, so that it holds up neither.
        self._aside = _Threads(4, seconds=20)
        self._finder = Finder(store)
        self._reads_can_wait = store.database.reads_can_wait or cache is not None
        self.batcher = MicroBatcher[Asking, AnyRecommendations](self.recommend)

    async def recommend(self, batch: Sequence[Asking]) -> list[AnyRecommendations]:
        """Answers a `batch` of requests that differ in nothing but the user."""
        first, _ = batch[0]
        slow = bool(first.model or pool_size(first) or len(first.target) > 1)  # it may load, re-rank or mix
        return await self.handle(RequestHandler.recommend, batch, slow=slow)

    async def handle(
        self,
        method: Callable[[RequestHandler, AnyRequest], Result],
        request: AnyRequest,
        *,
        slow: bool = False,
    ) -> Result:
        """Has a `method` of the handler answer a `request`. One that may be `slow` runs beside the rest."""
        run = self._aside.run if slow else self.read
        return await self._with_snapshot(
            lambda snapshot: run(method, RequestHandler(snapshot, self.store, self.cache), request)
        )

    async def find_items(self, request: ItemsQuery) -> list[Item]:
        """Returns the items that a search `request` asks for, best first, working off the event loop."""
        return await self._with_snapshot(
            lambda snapshot: self._aside.run(self._finder.find, snapshot, request)
        )

    async def read(self, work: Callable[..., Result], *arguments: object) -> Result:
        """Runs the short read `work` with its `arguments`, on a thread if it could block.

        SQLite's reads never wait, and take less time than a hand-over to a thread.
        """
        if not self._reads_can_wait:
            return work(*arguments)
        return await self._readers.run(work, *arguments)

    async def change(self, work: Callable[[], Result]) -> Result:
        """Runs a write, `work`, that alters the snapshot, and returns its result.

        This worker shows the change at once, and the others when they next poll.
        """
        result = await run_in_threadpool(work)
        await self.watcher.catch_up()
        return result

    def close(self) -> None:
        """Stops the threads, and closes the cache and the store."""
        self._readers.shutdown(cancel_futures=True)
        self._aside.shutdown(cancel_futures=True)
        if self.cache:
            self.cache.close()
        self.store.close()

    async def _with_snapshot(self, answer: Callable[[ServingSnapshot], Awaitable[Result]]) -> Result:
        snapshot = self.watcher.snapshot
        try:
            try:
                return await answer(snapshot)
            except (NotFoundError, ConflictError, InvalidError, OptionError):
                await self.watcher.catch_up()  # what the request names may have been made an instant ago
                if self.watcher.snapshot is snapshot:
                    raise
            return await answer(self.watcher.snapshot)
        except OptionError as error:
            raise InvalidError(str(error)) from None


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
