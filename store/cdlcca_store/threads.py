"""Overlaps steps that let go of the GIL, as Arrow, NumPy and the databases' drivers do."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


@contextmanager
def map_ahead(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Iterator[Result]]:
    """Maps a function over tasks on threads, a few tasks ahead of the reader.

    Unlike `Executor.map`, it holds only those few results in memory.

    Args:
        function: What to call with each task.
        tasks: The tasks, which are drawn only as they are needed.
        threads: How many to work on at once.

    Returns:
        A context manager that gives the results in order.
    """

    def results() -> Iterator[Result]:
        started: deque[Future[Result]] = deque()
        for task in tasks:
            started.append(pool.submit(function, task))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    with ThreadPoolExecutor(threads) as pool:
        yield results()
