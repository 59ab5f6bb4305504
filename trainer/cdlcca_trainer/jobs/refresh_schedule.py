"""Starts refreshes: those that were asked for as jobs, and the automatic ones, which leave no job behind."""

import threading
import time

import structlog

from cdlcca_store import ModelRecord, Store, times
from cdlcca_store.freshness import behind
from cdlcca_trainer.jobs.process import JobProcess
from cdlcca_trainer.jobs.runner import POLL_SECONDS, JobRunner
from cdlcca_trainer.jobs.tasks import refreshing

_LOOK_SECONDS = 2
_IDLE_SECONDS = 600
_log = structlog.get_logger()


class RefreshSchedule:
    """A refresh takes less time than starting a process, so one process stays for as long as there is work.

    Args:
        store: Whose models to refresh.
        stopping: Once it is set, the refresh under way is broken off.
    """

    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self._store, self._stopping, self._period = store, stopping, store.settings.refresh_seconds
        self._process: JobProcess | None = None
        self._next_look = self._last_used = 0.0

    def take_turn(self) -> None:
        """Runs a refresh if one is queued or due. Otherwise it costs a few small queries."""
        if job := self._store.jobs.claim("refresh"):
            JobRunner(self._store.jobs, self._stopping).run(job, self._warm_process())
        elif time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + min(self._period or _LOOK_SECONDS, _LOOK_SECONDS)
            if due := self._due():
                self._refresh(due)
            elif time.monotonic() - self._last_used > _IDLE_SECONDS:
                self.close()
            self._store.registry.clear_revisions()

    def close(self) -> None:
        """Ends the process, if there is one."""
        if self._process:
            self._process.close()
            self._process = None

    def _due(self) -> list[ModelRecord]:
        """The period runs from the last attempt by any worker, so more workers make no more refreshes."""
        if not self._period:
            return []
        now, period = times.now(), self._period * times.SECOND
        rested = [
            record
            for record in self._store.registry.in_use()
            if record.state and not 0 <= now - (record.state.attempted or 0) < period
        ]
        return behind(self._store, rested) if rested else []

    def _refresh(self, due: list[ModelRecord]) -> None:
        process, began = self._warm_process(), time.monotonic()
        process.begin({})
        while not (ending := process.listen(POLL_SECONDS)):
            if self._stopping.is_set():
                return
        if ending.error is None:
            seconds = round(time.monotonic() - began, 3)
            _log.info("refreshed", models=ending.models, seconds=seconds, pid=process.pid)
            return
        _log.error("refresh failed", reason=ending.error, stack=ending.stack)
        self._next_look = began + self._period
        for record in due:  # a process that died could not record it
            if record.state and record.name not in ending.models:
                self._store.registry.refreshes.note_failure(record.name, record.state, ending.error)

    def _warm_process(self) -> JobProcess:
        if not (self._process and self._process.is_alive()):
            self.close()
            self._process = JobProcess(self._store.settings, refreshing)
        self._last_used = time.monotonic()
        return self._process
