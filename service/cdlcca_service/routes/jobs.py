"""Retraining and refreshing. The service only queues a job: a trainer, in another process, runs it."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Body, Path, Query
from pydantic import BaseModel, model_validator

from cdlcca_service.fields import DomainName, Form
from cdlcca_service.service import TheService
from cdlcca_store import Job
from cdlcca_store.jobs import Kind

router = APIRouter(tags=["Retraining"])

_LISTED_JOBS = 100


class Retraining(Form):
    """What to retrain."""

    source: DomainName | None = None
    """A domain to add to the target's sources."""
    target: DomainName | None = None
    """By default, every domain."""

    @model_validator(mode="after")
    def _two_domains(self) -> Self:
        if self.source is not None and self.source == self.target:
            raise ValueError("the source and the target must differ")
        return self


class JobsQuery(Form):
    """Which jobs to list."""

    kind: Kind = "retrain"
    """Which history to list."""


class JobState(BaseModel):
    """A retraining or a refresh, and how far it has come."""

    job: str
    kind: Kind
    state: Literal["queued", "running", "done", "failed"]
    progress: float
    error: str | None
    models: list[str]
    created: datetime
    updated: datetime

    @classmethod
    def of(cls, job: Job) -> Self:
        """Returns the response for a `job` of the store."""
        return cls.model_validate(vars(job) | {"job": job.id})


class Jobs(BaseModel):
    """The latest jobs, newest first."""

    jobs: list[JobState]


@router.post("/admin/retrain", status_code=202)
def retrain(
    service: TheService, request: Annotated[Retraining | None, Body(examples=[{"target": "music"}])] = None
) -> JobState:
    """Queues a retraining. Asking again while the same work is queued gives the same job."""
    named = request.model_dump(exclude_none=True) if request else {}
    work = {f"{role}s": [service.store.domains.get(name).name] for role, name in named.items()}
    return JobState.of(service.store.jobs.queue(work))


@router.post("/admin/refresh", status_code=202)
def refresh(service: TheService, request: Form | None = None) -> JobState:
    """Queues a refresh, which brings the models in use up to date with no new fit. It needs no body."""
    return JobState.of(service.store.jobs.queue_refresh())


@router.get("/admin/jobs")
def list_jobs(service: TheService, request: Annotated[JobsQuery, Query()]) -> Jobs:
    """The last hundred retrainings, or the last hundred refreshes that were asked for, newest first."""
    return Jobs(jobs=[JobState.of(job) for job in service.store.jobs.recent(_LISTED_JOBS, request.kind)])


@router.get("/admin/jobs/{job}")
def get_job(
    job: Annotated[str, Path(description="An id from `GET /admin/jobs`.")], service: TheService
) -> JobState:
    """A job's state, its progress from 0 to 1, and the models that it made or refreshed."""
    service.store.jobs.recover()  # there may be no trainer left to notice that one has died
    return JobState.of(service.store.jobs.get(job))
