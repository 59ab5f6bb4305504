"""Runs retrainings and refreshes. Any number of workers may share a store; one of each runs at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import structlog
from cronsim import CronSim, CronSimError

from cdlcca_store import InvalidError, Store, UnavailableError
from cdlcca_store.errors import quoted
from cdlcca_trainer.jobs.process import JobProcess
from cdlcca_trainer.jobs.refresh_schedule import RefreshSchedule
from cdlcca_trainer.jobs.runner import OUTAGE_SECONDS, POLL_SECONDS, JobRunner
from cdlcca_trainer.jobs.tasks import retraining
from cdlcca_trainer.jobs.upkeep import keeping_up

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
        """Retrains on one thread and refreshes on another. On leaving, a job under way is queued again."""
        _log.info("trainer started", next_scheduled=self._due and self._due.isoformat())
        refreshes = RefreshSchedule(self._store, self._stopping)
        turns = {"cdlcca-jobs": self._take_turn, "cdlcca-refreshes": refreshes.take_turn}
        threads = [threading.Thread(target=self._repeat, args=[turns[name]], name=name) for name in turns]
        for thread in threads:
            thread.start()
        try:
            with keeping_up(self._store):
                yield
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()
            refreshes.close()

    def _repeat(self, take_turn: Callable[[], None]) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                take_turn()
            except Exception as error:  # a worker that ended would leave every later job queued
                _log.error(
                    "trainer waits", reason=str(error), exc_info=not isinstance(error, UnavailableError)
                )
                self._stopping.wait(OUTAGE_SECONDS)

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
            with JobProcess(self._store.settings, retraining) as process:
                JobRunner(self._jobs, self._stopping, self._touch).run(job, process)
        self._touch()


def next_time(cron: str | None) -> datetime | None:
    """Returns when the schedule `cron` is next due, or None if there is no schedule."""
    try:
        if cron and len(cron.split()) != _CRON_FIELDS:  # the library would take the first of six for seconds
            raise CronSimError("wrong number of fields")
        return next(CronSim(cron, datetime.now(UTC)), None) if cron else None
    except CronSimError as error:
        raise InvalidError(
            f"CDLCCA_RETRAIN_CRON is not valid ({str(error).lower()} in {quoted(cron)}): "
            "write five fields, as in '0 3 * * *' for 03:00 UTC."
        ) from None
