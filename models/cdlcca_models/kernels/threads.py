"""Runs a function over blocks of rows, one block a core."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from cdlcca_models.kernels.arrays import Positions

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each block of a transposed product fills an items × k array of its own, which bounds the useful number.
_MOST_BLOCKS = 16
_LEAST_WORK_FOR_THREADS = 1_000_000  # multiplications; less is done before another thread has woken
_RUN = 1024  # rows
_most_threads = ContextVar("most_threads", default=_MOST_BLOCKS)
_busy: list[None] = []  # Appending and popping need no lock.


@contextmanager
def own_threads(most: int = _MOST_BLOCKS) -> Iterator[None]:
    """Holds BLAS to one thread, and ours to `most`.

    BLAS's threads spin while they wait for each other, which makes a fit many times slower whenever a core is
    busy, as it is beside a running service.
    """
    before = _most_threads.set(min(most, _most_threads.get()))
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _most_threads.reset(before)


@contextmanager
def busy() -> Iterator[None]:
    """Marks this thread as one of several that each keep a core busy.

    While no core is free, a thread works through its own blocks, which saves handing them over. The blocks
    are the same, and so are the results.
    """
    _busy.append(None)
    try:
        yield
    finally:
        _busy.pop()


def over_rows(function: Callable[[slice], Result], count: int, cost: int) -> list[Result]:
    """Returns `function(rows)` for equal runs of `count` dense rows, each of about `cost` work.

    Large work is shared among threads.
    """
    if count < 2 or count * cost < _LEAST_WORK_FOR_THREADS:
        return [function(slice(0, count))]
    pool, blocks = _pool(_most_threads.get())
    cuts = [count * block // blocks for block in range(blocks + 1)]
    return _run(pool, function, map(slice, cuts, cuts[1:]))


def over_runs(function: Callable[[slice], Result], count: int, cost: int) -> list[Result]:
    """Does what `over_rows` does, in runs so short that what `function` makes of one stays in the cache."""

    def block(rows: slice) -> list[Result]:
        firsts = range(rows.start, max(rows.stop, 1), _RUN)
        return [function(slice(first, min(first + _RUN, rows.stop))) for first in firsts]

    return [result for results in over_rows(block, count, cost) for result in results]


def over_blocks(function: Callable[[int, int], Result], indptr: Positions, cost: int) -> list[Result]:
    """Returns `function(first, stop)` for runs of sparse rows with equal numbers of
    entries, each of `cost` work.
    """
    count = len(indptr) - 1
    if count < 2 or indptr[-1] * cost < _LEAST_WORK_FOR_THREADS:
        return [function(0, count)]
    pool, blocks = _pool(_most_threads.get())
    cuts = np.searchsorted(indptr, np.arange(1, blocks) * indptr[-1] // blocks).tolist()
    return _run(pool, function, [0, *cuts], [*cuts, count])


def over_items(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function(item)` for large `items`, side by side. It suits work that is not all in kernels."""
    if _all_busy():
        return list(map(function, items))
    # The function may wait for the shared pool, so it cannot run in it.
    with ThreadPoolExecutor(_pool(_most_threads.get())[1]) as pool:
        return list(pool.map(busy()(function), items))


def _run(
    pool: ThreadPoolExecutor, function: Callable[..., Result], *arguments: Iterable[Any]
) -> list[Result]:
    return list(map(function, *arguments) if _all_busy() else pool.map(function, *arguments))


def _all_busy() -> bool:
    return len(_busy) >= _pool(_most_threads.get())[1]


@cache
def usable_cores() -> int:
    """Returns how many cores this process can keep busy, within a container's quota."""
    from joblib import cpu_count  # Only work that is worth threads pays for this import.

    return int(cpu_count())


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _pool(most: int) -> tuple[ThreadPoolExecutor, int]:
    blocks = min(usable_cores(), most)
    return ThreadPoolExecutor(blocks, "cdlcca-blocks"), blocks
