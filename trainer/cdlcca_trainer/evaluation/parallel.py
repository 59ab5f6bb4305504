"""Runs the tasks in processes of their own."""

import signal
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import resource_tracker

from joblib import Parallel, delayed
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from cdlcca_store import UnavailableError
from cdlcca_trainer.evaluation.protocol import Protocol
from cdlcca_trainer.evaluation.runs import Run, Task, run
from cdlcca_trainer.progress import Progress


def run_all(
    tasks: Sequence[Task], protocol: Protocol, jobs: int, threads: int, progress: Progress
) -> list[Run]:
    parallel, runs = Parallel(jobs, return_as="generator", batch_size=1), []
    # joblib replaces a process whose memory has grown, which loses no work.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
    progress("Fitting", 0)
    try:
        with _children_deaf_to_interrupts():
            results = parallel(delayed(run)(task, protocol, threads) for task in tasks)
        for finished in results:
            runs.append(finished)
            progress(f"{len(runs)} of {len(tasks)} fits done", len(runs) / len(tasks))
    except BrokenProcessPool:
        raise UnavailableError(
            "A process of the evaluation was killed, most likely for lack of memory. Try --jobs 1."
        ) from None
    return runs


@contextmanager
def _children_deaf_to_interrupts() -> Iterator[None]:
    """They inherit this thread's mask, and so leave Ctrl-C to this process, which ends them."""
    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # first, since starting one clears the mask
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
