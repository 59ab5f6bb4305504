"""Runs several fits at once, where one alone is too small to keep the cores busy."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from threading import Event, Lock
from typing import TypeVar

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.blocks import LocalBlocks
from cdlcca_models.kernels.threads import busy, own_threads, usable_cores
from cdlcca_trainer.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Over all the fits that run at once. Larger ones fill the cores, and each needs its own memory.
_MOST_RATINGS, _MOST_ITEMS = 6_000_000, 300_000


def side_by_side(
    function: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    domains: Sequence[DomainData],
    progress: Progress,
) -> Generator[Result, None, None]:
    """Yields `function(item, its progress)` for each item, in order.

    The results are the same as those of one call after another. Closing the generator ends the calls that
    are under way, when they next tell their progress.

    Args:
        function: Fits something.
        items: What to call it for.
        domains: What each call fits on. Their size decides how many calls run at once.
        progress: Is told each call's stage, and the fraction of all the calls that is done.
    """
    fractions, lock, closed = [0.0] * len(items), Lock(), Event()

    def tell(number: int, stage: str, fraction: float) -> None:
        if closed.is_set():
            raise CancelledError
        with lock:
            fractions[number] = fraction
            progress(stage, sum(fractions) / len(items))

    def call(number: int) -> Result:
        result = function(items[number], partial(tell, number))
        fractions[number] = 1
        return result

    if (count := min(len(items), _room(domains))) < 2:
        yield from map(call, range(len(items)))
        return
    with own_threads(), ThreadPoolExecutor(count) as pool:
        try:
            yield from pool.map(busy()(call), range(len(items)))
        finally:
            closed.set()


def _room(domains: Sequence[DomainData]) -> int:
    """How many fits of these `domains` may run at once."""
    if not all(isinstance(domain.ratings, LocalBlocks) for domain in domains):
        return 1
    ratings, items = sum(domain.size for domain in domains), sum(domain.width for domain in domains)
    return min(usable_cores(), _MOST_RATINGS // max(ratings, 1), _MOST_ITEMS // max(items, 1))
