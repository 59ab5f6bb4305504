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
    def __init__(self, store: Store, cache: VectorCache | None) -> None:
        self.store, self.cache, self.watcher = store, cache, Watcher(store)
        # Reads have threads of their own, so that slow writes cannot hold them up.
        self._readers = _Threads(8, seconds=5)
        # And so has work that grows with a profile or a catalogue, so that it holds up neither.
        self._aside = _Threads(4, seconds=20)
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
        return await self._with_lineup(lambda lineup: self._aside.run(self._advisor(lineup).explain, asked))

    async def find_items(self, asked: ItemsQuery) -> list[Item]:
        return await self._with_lineup(lambda lineup: self._aside.run(self._finder.find, lineup, asked))

    async def read(self, work: Callable[..., Result], *arguments: object) -> Result:
        """For short reads. SQLite's never wait, and take less time than a hand-over to a thread."""
        if not self._reads_can_wait:
            return work(*arguments)
        return await self._readers.run(work, *arguments)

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


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
