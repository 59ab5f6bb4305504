"""`Blocks` as Dask futures. Dask knows how each was made, and so makes a lost one again."""

import pickle
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, Concatenate, TypeVar

from distributed import Future

from cdlcca_models.fitting.blocks import Blocks
from cdlcca_trainer.cluster import tasks
from cdlcca_trainer.cluster.workers import Workers

Part = TypeVar("Part")
Result = TypeVar("Result")

_WORTH_SHARING = 100_000  # bytes; a larger call is sent once, and the workers pass it among themselves


class Spread(Blocks[Part]):
    def __init__(self, workers: Workers, futures: list[Future[Any]]) -> None:
        self._workers, self._futures = workers, futures

    @staticmethod
    def made(workers: Workers, function: Callable[[Any], Result], givens: Sequence[Any]) -> "Spread[Result]":
        """Each block is `function` of its own given."""
        return Spread(workers, workers.start([[_packed(function, given)] for given in givens]))

    def map(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> "Spread[Result]":
        spreads = [self, *(each for each in arguments if isinstance(each, Spread))]
        slots = (tasks.Slot(spreads.index(each)) if isinstance(each, Spread) else each for each in arguments)
        call: Any = _packed(function, tasks.Slot(0), *slots)
        if len(call) > _WORTH_SHARING:
            call = self._workers.anywhere(bytes, call)
        by_block = zip(*(spread._futures for spread in spreads), strict=True)
        return Spread(self._workers, self._workers.start([[call, *parts] for parts in by_block]))

    def change(self, function: Callable[Concatenate[Part, ...], object], *arguments: Any) -> None:
        self._futures = self.map(tasks.changed, function, *arguments)._futures

    def sum(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> Result:
        """The workers add in pairs, so that what reaches the client does not grow with their number."""
        terms = self.map(function, *arguments)._futures
        while len(terms) > 2:
            pairs = (terms[first : first + 2] for first in range(0, len(terms), 2))
            terms = [self._workers.anywhere(tasks.total, *pair) for pair in pairs]
        total: Result = tasks.total(*self._workers.results(terms))
        return total

    def collect(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> list[Result]:
        return self._workers.results(self.map(function, *arguments)._futures)

    def together(self, function: Callable[Concatenate[list[Part], ...], Result], *arguments: Any) -> Result:
        parts = self._workers.anywhere(tasks.listed, *self._futures)
        call = _packed(function, tasks.Slot(0), *arguments)
        result: Result = self._workers.results([self._workers.anywhere(tasks.run, call, parts)])[0]
        return result

    def spans(self) -> "Spread[range]":
        edges = pairwise([0, *accumulate(self.collect(len))])  # type: ignore[arg-type]
        return Spread.made(self._workers, _span, list(edges))


def _packed(function: Callable[..., Any], *arguments: Any) -> bytes:
    """At once, because the caller may go on to change its arrays, and a lost task is run again later."""
    return pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)


def _span(edges: tuple[int, int]) -> range:
    return range(*edges)
