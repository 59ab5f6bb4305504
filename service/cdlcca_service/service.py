"""One worker's state, and the rule for what may run on its event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from cdlcca_service.gathering import Gatherer
from cdlcca_service.recommending.advisor import Advisor
from cdlcca_service.recommending.answers import Explanation, Recommendations
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_service.recommending.lineup import Lineup
from cdlcca_service.recommending.questions import ExplainBody, RecommendQuery
from cdlcca_service.searching.finder import Finder, ItemsQuery
from cdlcca_service.watcher import Watcher
from cdlcca_store import ConflictError, InvalidError, Item, NotFoundError, Store, UnavailableError

Question = TypeVar("Question")
Result = TypeVar("Result")

_READ_SECONDS = 5
_READERS = 8
_ASIDE_SECONDS = 20
_ASIDE_THREADS = 4


class Service:
    def __init__(self, store: Store, cache: VectorCache | None) -> None:
        self.store, self.cache, self.watcher = store, cache, Watcher(store)
        # Reads have threads of their own, so that slow writes cannot hold them up.
        self._readers = ThreadPoolExecutor(_READERS, "cdlcca-reads")
        self._aside = ThreadPoolExecutor(_ASIDE_THREADS, "cdlcca-aside")
        self._finder = Finder(store)
        self._reads_can_wait = store.database.reads_can_wait or cache is not None
        self._gatherer = Gatherer[RecommendQuery, Recommendations](
            partial(self.ask, Advisor.recommend_to_each)
        )

    async def recommend(self, asked: RecommendQuery) -> Recommendations:
        return await self._gatherer.ask(asked.model_dump_json(exclude={"user"}), asked)

    async def ask(self, method: Callable[[Advisor, Question], Result], question: Question) -> Result:
        return await self._with_lineup(lambda lineup: self.read(method, self._advisor(lineup), question))

    async def explain(self, asked: ExplainBody) -> Explanation:
        return await self._with_lineup(lambda lineup: self._work_aside(self._advisor(lineup).explain, asked))

    async def find_items(self, asked: ItemsQuery) -> list[Item]:
        return await self._with_lineup(lambda lineup: self._work_aside(self._finder.find, lineup, asked))

    async def read(self, work: Callable[..., Result], *arguments: object) -> Result:
        """For short reads. SQLite's never wait, and take less time than a hand-over to a thread."""
        if not self._reads_can_wait:
            return work(*arguments)
        try:
            async with asyncio.timeout(_READ_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._readers, work, *arguments)
        except TimeoutError:
            raise UnavailableError(f"The database has not answered in {_READ_SECONDS} seconds.") from None

    async def change(self, work: Callable[[], Result]) -> Result:
        """For writes that alter the lineup: this worker shows them at once, the others when they look."""
        result = await run_in_threadpool(work)
        await self.watcher.catch_up()
        return result

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._aside.shutdown(cancel_futures=True)
        if self.cache:
            self.cache.close()
        self.store.close()

    def _advisor(self, lineup: Lineup) -> Advisor:
        return Advisor(lineup, self.store, self.cache)

    async def _with_lineup(self, answer: Callable[[Lineup], Awaitable[Result]]) -> Result:
        lineup = self.watcher.lineup
        try:
            return await answer(lineup)
        except (NotFoundError, ConflictError, InvalidError):
            await self.watcher.catch_up()  # the domain, item or model may have been made an instant ago
            if self.watcher.lineup is lineup:
                raise
        return await answer(self.watcher.lineup)

    async def _work_aside(self, work: Callable[..., Result], *arguments: object) -> Result:
        """For work that grows with a profile or a catalogue, and so may hold up neither reads nor writes."""
        try:
            async with asyncio.timeout(_ASIDE_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._aside, work, *arguments)
        except TimeoutError:
            raise UnavailableError(
                f"There was no answer in {_ASIDE_SECONDS} seconds: the database is away, or the service busy."
            ) from None


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
