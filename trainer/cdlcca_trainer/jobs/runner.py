"""Sees a claimed job through: it keeps the job's row alive, and records how it ended."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from cdlcca_store import Job, UnavailableError
from cdlcca_store.jobs import Jobs
from cdlcca_trainer.jobs.process import JobProcess
from cdlcca_trainer.jobs.tasks import Ending

POLL_SECONDS = 0.25
OUTAGE_SECONDS = 2
_HEARTBEAT_SECONDS = 0.5
_log = structlog.get_logger()


class JobRunner:
    """Runs one job at a time.

    Args:
        jobs: The queue that the jobs came from.
        stopping: Once it is set, the job under way goes back to the queue.
        on_heartbeat: Called whenever a heartbeat has reached the database.
    """

    def __init__(
        self, jobs: Jobs, stopping: threading.Event, on_heartbeat: Callable[[], None] = lambda: None
    ) -> None:
        self._jobs, self._stopping, self._on_heartbeat = jobs, stopping, on_heartbeat

    def run(self, job: Job, process: JobProcess) -> None:
        """Has a `process` do a `job`. If the job is broken off, the process is ended."""
        process.begin(job.work)
        _log.info("job started", job=job.id, kind=job.kind, attempt=job.attempt, pid=process.pid)
        if (ending := self._follow(job, process)) is None:
            process.close()
        self._record(job, ending)

    def _follow(self, job: Job, process: JobProcess) -> Ending | None:
        """None if the job was broken off: this worker is stopping, or the job was given to another."""
        last_beat = time.monotonic()
        while not self._stopping.is_set():
            if ending := process.listen(POLL_SECONDS):
                return ending
            if time.monotonic() - last_beat >= _HEARTBEAT_SECONDS:
                with suppress(UnavailableError):  # fitting needs no database, which may be back in time
                    if not self._jobs.heartbeat(job, process.progress):
                        break
                    self._on_heartbeat()
                last_beat = time.monotonic()
        return None

    def _record(self, job: Job, ending: Ending | None) -> None:
        if ending is None:
            _log.info("job broken off", job=job.id)
            self._insist(lambda: self._jobs.release(job))
        elif (error := ending.error) is None:
            _log.info("job done", job=job.id, models=ending.models)
            self._insist(lambda: self._jobs.finish(job, ending.models))
        elif ending.may_pass:
            _log.warning("job interrupted", job=job.id, reason=error)
            self._insist(lambda: self._jobs.retry(job, error))
        else:
            _log.error("job failed", job=job.id, reason=error, stack=ending.stack)
            self._insist(lambda: self._jobs.fail(job, error, ending.models))

    def _insist(self, write: Callable[[], object]) -> None:
        """Outlasts an outage of the database, unless the worker is stopped first."""
        while True:
            with suppress(UnavailableError):
                write()
                return
            if self._stopping.wait(OUTAGE_SECONDS):
                return
