"""Retraining jobs: rows that a trainer claims, and keeps alive with a heartbeat."""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, insert, select, update

from cdlcca_store import times
from cdlcca_store.database import Database, schema
from cdlcca_store.errors import NotFoundError, quoted

SILENCE_SECONDS = 30.0
"""A running job with no heartbeat for this long has lost its trainer."""
MAX_ATTEMPTS = 2

_jobs = schema.jobs


@dataclass(frozen=True)
class Job:
    id: str
    work: dict[str, Any]
    state: Literal["queued", "running", "done", "failed"]
    attempt: int
    progress: float
    error: str | None
    models: list[str]
    created: datetime
    updated: datetime


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def queue(self, work: Mapping[str, Any]) -> Job:
        """A new job, or the one already queued for the same work."""
        described = json.dumps(work, sort_keys=True)
        same = (_jobs.c.state == "queued") & (_jobs.c.work == described)
        with self._database.write("jobs") as connection:
            if not _oldest(connection, same):
                now = times.now()
                fresh = {"state": "queued", "attempt": 0, "progress": 0, "models": []}
                connection.execute(
                    insert(_jobs).values(
                        id=secrets.token_hex(8), work=described, created=now, updated=now, **fresh
                    )
                )
            return _oldest(connection, same)[0]

    def get(self, job_id: str) -> Job:
        with self._database.read() as connection:
            if not (job_id.isalnum() and (found := _oldest(connection, _jobs.c.id == job_id))):
                raise NotFoundError(f"There is no job {quoted(job_id)}.")
        return found[0]

    def claim(self) -> Job | None:
        """The oldest queued job, now running. None while another runs, so that models appear in order."""
        if not self._database.fetch("SELECT 1 FROM jobs WHERE state = 'queued' LIMIT 1"):
            return None
        with self._database.write("jobs") as connection:
            queued = _oldest(connection, _jobs.c.state == "queued")
            if not queued or _oldest(connection, _jobs.c.state == "running"):
                return None
            this = _jobs.c.id == queued[0].id
            _set(connection, this, state="running", attempt=_jobs.c.attempt + 1, progress=0)
            return _oldest(connection, this)[0]

    def heartbeat(self, job: Job, progress: float) -> bool:
        """Returns False if the job has been taken from this trainer, which should then stop."""
        return self._report(job, progress=progress)

    def finish(self, job: Job, models: Sequence[str]) -> bool:
        return self._report(job, state="done", progress=1, models=list(models))

    def fail(self, job: Job, error: str, models: Sequence[str] = ()) -> bool:
        return self._report(job, state="failed", error=error, models=list(models))

    def recover(self, silence_seconds: float = SILENCE_SECONDS) -> None:
        """Queues again each job whose trainer died, or fails it if that has happened before."""
        silent = (_jobs.c.state == "running") & (
            _jobs.c.updated <= times.now() - int(silence_seconds * times.SECOND)
        )
        with self._database.read() as connection:
            if not _oldest(connection, silent):
                return
        with self._database.write("jobs") as connection:
            _set(connection, silent & (_jobs.c.attempt < MAX_ATTEMPTS), state="queued", progress=0)
            reason = "The trainer died each time that it ran this job. It may be short of memory."
            _set(connection, silent, state="failed", error=reason)

    def _report(self, job: Job, **fields: object) -> bool:
        still_ours = (_jobs.c.id == job.id) & (_jobs.c.state == "running") & (_jobs.c.attempt == job.attempt)
        with self._database.write("jobs") as connection:
            return _set(connection, still_ours, **fields)


def _set(connection: Connection, which: ColumnElement[bool], **fields: object) -> bool:
    return connection.execute(update(_jobs).where(which).values(updated=times.now(), **fields)).rowcount > 0


def _oldest(connection: Connection, which: ColumnElement[bool]) -> list[Job]:
    """The oldest job that matches, in a list, or an empty list."""
    rows = connection.execute(select(_jobs).where(which).order_by(_jobs.c.created).limit(1))
    return [
        Job(
            row.id,
            json.loads(row.work),
            row.state,
            row.attempt,
            row.progress,
            row.error,
            row.models,
            times.to_datetime(row.created),
            times.to_datetime(row.updated),
        )
        for row in rows
    ]
