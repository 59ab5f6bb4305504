"""Runs the tasks in processes of their own."""

import warnings
from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool

from joblib import Parallel, delayed
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from cdlcca_store import UnavailableError
from cdlcca_trainer.evaluation.protocol import EvaluationProtocol
from cdlcca_trainer.evaluation.runs import Run, Task, run
from cdlcca_trainer.interrupts import children_ignore_interrupts
from cdlcca_trainer.progress import Progress


def run_all(
    tasks: Sequence[Task], protocol: EvaluationProtocol, jobs: int, threads: int, progress: Progress
) -> list[Run]:
    """Runs an evaluation's tasks side by side.

    Args:
        tasks: What to run.
        protocol: The evaluation's protocol.
        jobs: How many processes to use.
        threads: How many threads each one may use.
        progress: Called after each task.

    Returns:
        A run for each task, in the same order.
    """
    parallel, runs = Parallel(jobs, return_as="generator", batch_size=1), []
    # joblib replaces a process whose memory has grown, which loses no work.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
    progress("Fitting", 0)
    loky_tracker.ensure_running()  # joblib has a tracker of its own, whose start would clear the mask
    try:
        with children_ignore_interrupts():
            results = parallel(delayed(run)(task, protocol, threads) for task in tasks)
        for finished in results:
            runs.append(finished)
            progress(f"{len(runs)} of {len(tasks)} fits done", len(runs) / len(tasks))
    except BrokenProcessPool:
        raise UnavailableError(
            "A process of the evaluation was killed, most likely for lack of memory. Try --jobs 1."
        ) from None
    return runs
