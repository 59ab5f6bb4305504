"""Jobs: rows that a trainer claims, and keeps alive with a heartbeat.

Retrainings and refreshes wait in separate queues, and each has a history of its own.
"""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from cdlcca_store import times
from cdlcca_store.database import Database, schema
from cdlcca_store.errors import NotFoundError, quoted

SILENCE_SECONDS = 30.0
"""A running job with no heartbeat for this long has lost its trainer."""
MAX_ATTEMPTS = 2
TRAINER_DIED = "The trainer died while it ran this job. It may be short of memory."

Kind = Literal["retrain", "refresh"]

_KEPT_FOR = 90 * times.DAY
_KEPT_REFRESHES = 1000
_REFRESH = json.dumps({"refresh": True})
_jobs = schema.jobs
_QUEUED, _RUNNING = _jobs.c.state == "queued", _jobs.c.state == "running"
_OVER = _jobs.c.state.in_(["done", "failed"])
_OF_KIND = {"retrain": _jobs.c.work != _REFRESH, "refresh": _jobs.c.work == _REFRESH}
_WAITING = {"state": "queued", "progress": 0}


@dataclass(frozen=True)
class Job:
    """A retraining or a refresh. `models` names the models that it made or brought up to date."""

    id: str
    kind: Kind
    work: dict[str, Any]
    state: Literal["queued", "running", "done", "failed"]
    attempt: int
    progress: float
    error: str | None
    models: list[str]
    created: datetime
    updated: datetime


class Jobs:
    """The queues of retrainings and refreshes in a `database`.

    A method that reports on a running job returns False if the job has been taken from this trainer.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def queue(self, work: Mapping[str, Any]) -> Job:
        """Queues the retraining that `work` describes, unless it is waiting, and returns the job."""
        return self._add(secrets.token_hex(8), json.dumps(work, sort_keys=True))

    def queue_scheduled(self, due: datetime) -> Job:
        """Queues the retraining of every target that is `due` at that time, and returns the job.

        The time is the job's id, so all the trainers that ask get the same job.
        """
        return self._add(f"cron{due:%Y%m%dT%H%M%S}", "{}")

    def queue_refresh(self) -> Job:
        """Queues a refresh and returns it, or returns the one that is already waiting."""
        job = self._add(secrets.token_hex(8), _REFRESH)
        newest = select(_jobs.c.id).where(_OF_KIND["refresh"]).order_by(_jobs.c.created.desc())
        old = _jobs.c.id.not_in(newest.limit(_KEPT_REFRESHES).correlate(None))
        with self._database.write("jobs") as connection:
            connection.execute(delete(_jobs).where(_OVER, _OF_KIND["refresh"], old))
        return job

    def get(self, job_id: str) -> Job:
        """Returns the job with the id `job_id`, or raises `NotFoundError`."""
        with self._database.read() as connection:
            if not (job_id.isalnum() and (found := _oldest(connection, _jobs.c.id == job_id))):
                raise NotFoundError(f"There is no job {quoted(job_id)}.")
        return found[0]

    def recent(self, count: int, kind: Kind = "retrain") -> list[Job]:
        """Returns the last `count` jobs of a `kind`, newest first."""
        query = select(_jobs).where(_OF_KIND[kind]).order_by(_jobs.c.created.desc()).limit(count)
        with self._database.read() as connection:
            return [_job(row) for row in connection.execute(query)]

    def claim(self, kind: Kind = "retrain") -> Job | None:
        """Marks the oldest queued job of a `kind` as running and returns it, or returns None.

        No retraining is given out while another runs, so that models appear in order. Refreshes take turns
        by a lock, which a killed one lets go at once.
        """
        waiting = self._database.fetch("SELECT work FROM jobs WHERE state = 'queued'")
        if kind not in {_kind(work) for (work,) in waiting}:
            return None
        with self._database.write("jobs") as connection:
            queued = _oldest(connection, _QUEUED & _OF_KIND[kind])
            if not queued or (kind == "retrain" and _oldest(connection, _RUNNING & _OF_KIND[kind])):
                return None
            this = _jobs.c.id == queued[0].id
            _set(connection, this, state="running", attempt=_jobs.c.attempt + 1, progress=0)
            return _oldest(connection, this)[0]

    def heartbeat(self, job: Job, progress: float) -> bool:
        """Records the `job`'s `progress`. Returns False if it was taken away, and should stop."""
        return self._report(job, progress=progress)

    def finish(self, job: Job, models: Sequence[str]) -> bool:
        """Marks the `job` as done, with the names of its `models`. Returns whether it was still ours."""
        return self._report(job, state="done", progress=1, models=list(models))

    def fail(self, job: Job, error: str, models: Sequence[str] = ()) -> bool:
        """Fails the `job` with an `error`, noting any `models`. Returns whether it was still ours."""
        return self._report(job, state="failed", error=error, models=list(models))

    def retry(self, job: Job, error: str) -> bool:
        """Queues the `job` again after a passing `error`, or fails it if it has had all its attempts."""
        return self.fail(job, error) if job.attempt >= MAX_ATTEMPTS else self._report(job, **_WAITING)

    def release(self, job: Job) -> bool:
        """Queues the `job` again without counting the attempt, for a trainer that was asked to stop."""
        return self._report(job, **_WAITING, attempt=job.attempt - 1)

    def recover(self, silence_seconds: float = SILENCE_SECONDS) -> None:
        """Retries each running job that has had no heartbeat for `silence_seconds`."""
        silent = _RUNNING & (_jobs.c.updated <= times.now() - int(silence_seconds * times.SECOND))
        with self._database.read() as connection:
            lost = _oldest(connection, silent)
        for job in lost:
            self.retry(job, TRAINER_DIED)

    def _add(self, job_id: str, work: str) -> Job:
        same = (_jobs.c.id == job_id) | (_QUEUED & (_jobs.c.work == work))
        with self._database.write("jobs") as connection:
            if not _oldest(connection, same):
                now = times.now()
                connection.execute(delete(_jobs).where(_OVER, _jobs.c.updated < now - _KEPT_FOR))
                fresh = {"attempt": 0, "models": [], "created": now, "updated": now, **_WAITING}
                connection.execute(insert(_jobs).values(id=job_id, work=work, **fresh))
            return _oldest(connection, same)[0]

    def _report(self, job: Job, **fields: object) -> bool:
        still_ours = (_jobs.c.id == job.id) & _RUNNING & (_jobs.c.attempt == job.attempt)
        with self._database.write("jobs") as connection:
            return _set(connection, still_ours, **fields)


def _set(connection: Connection, which: ColumnElement[bool], **fields: object) -> bool:
    return connection.execute(update(_jobs).where(which).values(updated=times.now(), **fields)).rowcount > 0


def _oldest(connection: Connection, which: ColumnElement[bool]) -> list[Job]:
    """The oldest job that matches, in a list, or an empty list."""
    rows = connection.execute(select(_jobs).where(which).order_by(_jobs.c.created).limit(1))
    return [_job(row) for row in rows]


def _kind(work: str) -> Kind:
    return "refresh" if work == _REFRESH else "retrain"


def _job(row: Row[Any]) -> Job:
    return Job(
        row.id,
        _kind(row.work),
        json.loads(row.work),
        row.state,
        row.attempt,
        row.progress,
        row.error,
        row.models,
        times.to_datetime(row.created),
        times.to_datetime(row.updated),
    )
