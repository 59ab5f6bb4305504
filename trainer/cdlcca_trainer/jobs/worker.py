"""Runs queued and scheduled retraining. Any number of workers may share a store; one job runs at a time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import structlog
from cronsim import CronSim, CronSimError

from cdlcca_store import InvalidError, Job, Store, UnavailableError
from cdlcca_store.errors import quoted
from cdlcca_trainer.jobs.process import Ending, JobProcess
from cdlcca_trainer.jobs.upkeep import keeping_up

_POLL_SECONDS = 0.25
_HEARTBEAT_SECONDS = 0.5
_OUTAGE_SECONDS = 2
_CRON_FIELDS = 5
_log = structlog.get_logger()


class Worker:
    """Runs a store's jobs.

    Args:
        store: Where the jobs are queued.
        heartbeat_file: A file to touch whenever the worker has reached the database.
    """

    def __init__(self, store: Store, heartbeat_file: Path | None = None) -> None:
        self._heartbeat_file = heartbeat_file
        self._store, self._jobs = store, store.jobs
        self._stopping = threading.Event()
        self._due = next_time(store.settings.retrain_cron)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Works on a thread. On leaving, a job that is under way goes back to the queue."""
        thread = threading.Thread(target=self._run, name="cdlcca-jobs")
        thread.start()
        try:
            with keeping_up(self._store):
                yield
        finally:
            self._stopping.set()
            thread.join()

    def _run(self) -> None:
        _log.info("trainer started", next_scheduled=self._due and self._due.isoformat())
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                self._take_turn()
                self._touch()
            except Exception as error:  # a worker that ended would leave every later job queued
                _log.error(
                    "trainer waits", reason=str(error), exc_info=not isinstance(error, UnavailableError)
                )
                self._stopping.wait(_OUTAGE_SECONDS)

    def _touch(self) -> None:
        if self._heartbeat_file:
            with suppress(OSError):  # the health check then fails, and the job under way goes on
                self._heartbeat_file.touch()

    def _take_turn(self) -> None:
        if self._due and self._due <= datetime.now(UTC):
            self._jobs.queue_scheduled(self._due)
            self._due = next_time(self._store.settings.retrain_cron)
        self._jobs.recover()
        if job := self._jobs.claim():
            with JobProcess(self._store.settings, job.work) as process:
                _log.info("job started", job=job.id, attempt=job.attempt, pid=process.pid)
                ending = self._follow(job, process)
            self._record(job, ending)

    def _follow(self, job: Job, process: JobProcess) -> Ending | None:
        """None if the job was broken off: this worker is stopping, or the job was given to another."""
        last_beat = time.monotonic()
        while not self._stopping.is_set():
            if ending := process.listen(_POLL_SECONDS):
                return ending
            if time.monotonic() - last_beat >= _HEARTBEAT_SECONDS:
                with suppress(UnavailableError):  # fitting needs no database, which may be back in time
                    if not self._jobs.heartbeat(job, process.progress):
                        break
                    self._touch()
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
            if self._stopping.wait(_OUTAGE_SECONDS):
                return


def next_time(cron: str | None) -> datetime | None:
    """When the schedule `cron` is next due, or None if there is no schedule."""
    try:
        if cron and len(cron.split()) != _CRON_FIELDS:  # the library would take the first of six for seconds
            raise CronSimError("wrong number of fields")
        return next(CronSim(cron, datetime.now(UTC)), None) if cron else None
    except CronSimError as error:
        raise InvalidError(
            f"CDLCCA_RETRAIN_CRON is not valid ({str(error).lower()} in {quoted(cron)}): "
            "write five fields, as in '0 3 * * *' for 03:00 UTC."
        ) from None
