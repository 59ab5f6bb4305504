"""`Blocks` as Dask futures. Dask knows how each was made, and so makes a lost one again."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Concatenate, TypeVar

from distributed import Future

from cdlcca_models.kernels.blocks import Blocks
from cdlcca_trainer.cluster import tasks
from cdlcca_trainer.cluster.tasks import RemoteCall, Slot
from cdlcca_trainer.cluster.workers import Workers

Part = TypeVar("Part")
Result = TypeVar("Result")

_WORTH_SHARING = 100_000  # bytes; a larger call is sent once, and the workers pass it among themselves


class DaskBlocks(Blocks[Part]):
    """Blocks that Dask's `workers` hold, with one of the `futures` for each."""

    def __init__(self, workers: Workers, futures: list[Future[Any]]) -> None:
        self._workers, self._futures = workers, futures

    @staticmethod
    def made(
        workers: Workers, function: Callable[[Any], Result], givens: Sequence[Any]
    ) -> "DaskBlocks[Result]":
        """Returns the blocks that `workers` make by calling `function` on each of the `givens`."""
        return DaskBlocks(workers, workers.start([[RemoteCall(function, given)] for given in givens]))

    def map(
        self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any
    ) -> "DaskBlocks[Result]":
        """Starts `function` with `arguments` on every block, and leaves each result on its worker."""
        spreads = [self, *(each for each in arguments if isinstance(each, DaskBlocks))]
        slots = (Slot(spreads.index(each)) if isinstance(each, DaskBlocks) else each for each in arguments)
        call: Any = RemoteCall(function, Slot(0), *slots)
        if call.size > _WORTH_SHARING:
            call = self._workers.anywhere(tasks.itself, call)
        by_block = zip(*(spread._futures for spread in spreads), strict=True)
        return DaskBlocks(self._workers, self._workers.start([[call, *parts] for parts in by_block]))

    def change(self, function: Callable[Concatenate[Part, ...], object], *arguments: Any) -> None:
        """Replaces each block with a copy that `function` has altered."""
        self._futures = self.map(tasks.changed, function, *arguments)._futures

    def sum(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> Result:
        """Returns the sum of `function` over the blocks. The workers add in pairs, so little is sent here."""
        terms = self.map(function, *arguments)._futures
        while len(terms) > 2:
            pairs = (terms[first : first + 2] for first in range(0, len(terms), 2))
            terms = [self._workers.anywhere(tasks.total, *pair) for pair in pairs]
        total: Result = tasks.total(*self._workers.results(terms))
        return total

    def collect(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> list[Result]:
        """Returns the result of `function` for each block, brought to this process."""
        return self._workers.results(self.map(function, *arguments)._futures)

    def together(self, function: Callable[Concatenate[list[Part], ...], Result], *arguments: Any) -> Result:
        """Gathers all the parts on one worker, and returns the result of `function` on their list."""
        parts = self._workers.anywhere(tasks.listed, *self._futures)
        call = RemoteCall(function, Slot(0), *arguments)
        result: Result = self._workers.results([self._workers.anywhere(RemoteCall.run, call, parts)])[0]
        return result

    def spans(self) -> "DaskBlocks[range]":
        """Returns, for each block, the range of numbers that its rows have in the whole."""
        return self._spans

    @cached_property
    def _spans(self) -> "DaskBlocks[range]":
        edges = pairwise([0, *accumulate(self.collect(len))])  # type: ignore[arg-type]
        return DaskBlocks.made(self._workers, _span, list(edges))


def _span(edges: tuple[int, int]) -> range:
    return range(*edges)
