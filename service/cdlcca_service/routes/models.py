"""The versions of each target's model: listing, rolling back, pinning and pruning."""

from datetime import datetime
from functools import cache
from typing import Annotated, Any, Self

from fastapi import APIRouter, Body, Path
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from cdlcca_inference.loading import activate
from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_service.fields import Count, Flag, Form
from cdlcca_service.recommending.rendering import origin
from cdlcca_service.service import TheService
from cdlcca_store import ModelRecord, Store, times

router = APIRouter(tags=["Models"])


class Version(BaseModel, use_attribute_docstrings=True):
    """One trained model.

    `error` says why it could not be loaded. If such a model is active, the last good one answers for it.
    """

    model: str
    target: str
    sources: list[str]
    active: bool
    pinned: bool
    created: datetime
    metrics: dict[str, Any]
    error: str | None
    answering: bool
    """Whether its target's lists come from it now, as the active model or in place of a damaged one."""
    held_back: str | None
    """Why its training did not activate it, if it failed a check."""
    changed_users: dict[str, int] | None = None
    """By domain, how many users' ratings have changed since its training. Only an answering model has it."""
    revision: int = 0
    """Changes whenever a refresh changes scores."""
    as_of: datetime | None = None
    """The time of the latest rating that its trends include."""
    refreshed: datetime | None = None
    """When it was last refreshed. A refresh that finds nothing new does not count."""
    refresh_error: str | None = None
    """Why the last refresh failed, if it did."""

    @classmethod
    def of(cls, record: ModelRecord, snapshot: ServingSnapshot) -> Self:
        """Returns the response for a model's `record`, as the worker with this `snapshot` serves it."""
        answering = snapshot.models().get(record.target) == record.name
        trouble = snapshot.troubles.get(record.target) if record.active and not answering else None
        fields = vars(record) | {"model": record.name, "error": record.damage or trouble}
        fields |= {"answering": answering, "held_back": record.metrics.get("held_back")}
        if state := record.state:
            fields |= {"revision": state.revision, "refresh_error": state.error}
            moments = {"as_of": state.as_of, "refreshed": state.refreshed}
            fields |= {name: times.to_datetime(time) for name, time in moments.items() if time is not None}
        if answering and (lag := snapshot.lags.get(record.target)):
            fields |= {**origin(snapshot.recommenders[record.target]), "refresh_error": lag}
        return cls.model_validate(fields)


class Versions(BaseModel):
    """Every model that is kept, newest first."""

    models: list[Version]


class Activation(Form):
    """How to activate a model."""

    pin: Flag = False
    """Training does not replace a pinned model. Activating without this unpins."""
    if_active: str | None = None
    """Refuses with a 409 unless this is the target's active model. An empty name stands for none."""


class Pruning(Form):
    """Which models to keep."""

    keep: Count
    """How many of each target's newest models to keep."""


class Pruned(BaseModel):
    """The names of the models that were removed."""

    removed: list[str]


@router.get("/admin/models")
async def list_models(service: TheService) -> Versions:
    """Every model that is kept, newest first."""
    await service.watcher.catch_up()
    return Versions(models=await run_in_threadpool(_versions, service.store, service.watcher.snapshot))


@router.post("/admin/models/{model}/activate")
async def activate_model(
    model: Annotated[str, Path(description="A name from `GET /admin/models`.")],
    service: TheService,
    how: Annotated[Activation | None, Body(examples=[{"pin": False}])] = None,
) -> Version:
    """Rolls back or forward, with no failed request. A damaged model is refused."""
    request = how or Activation()
    record = await service.change(
        lambda: activate(service.store, model, pin=request.pin, if_active=request.if_active)
    )
    return Version.of(record, service.watcher.snapshot)


@router.post("/admin/models/prune")
def prune_models(how: Annotated[Pruning, Body(examples=[{"keep": 5}])], service: TheService) -> Pruned:
    """Removes old models. The active one, the good one before it and an experiment's control stay."""
    return Pruned(removed=service.store.registry.prune(how.keep))


def _versions(store: Store, snapshot: ServingSnapshot) -> list[Version]:
    changed_since = cache(store.ratings.count_changes)  # models that were trained together share a cursor
    versions = []
    for record in store.registry.all():
        versions.append(version := Version.of(record, snapshot))
        if version.answering and record.trained:
            counts = changed_since(tuple(record.trained.checkpoint.cursor))
            version.changed_users = {name: counts.get(name, 0) for name in (*record.sources, record.target)}
    return versions
