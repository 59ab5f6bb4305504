"""The versions of each target's model: listing, rolling back, pinning and pruning."""

from datetime import datetime
from typing import Any, Self

from fastapi import APIRouter
from pydantic import BaseModel

from cdlcca_inference.loading import activate
from cdlcca_service.fields import Count, Flag, Form
from cdlcca_service.service import TheService
from cdlcca_store import ModelRecord, times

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
    revision: int = 0
    """Changes whenever a refresh changes scores."""
    as_of: datetime | None = None
    """The time of the latest rating that its trends include."""
    refreshed: datetime | None = None
    """When it was last refreshed. A refresh that finds nothing new does not count."""
    refresh_error: str | None = None
    """Why the last refresh failed, if it did."""

    @classmethod
    def of(cls, record: ModelRecord) -> Self:
        """Returns the response for a model's `record` in the registry."""
        fields = vars(record) | {"model": record.name, "error": record.damage}
        if state := record.state:
            fields |= {"revision": state.revision, "refresh_error": state.error}
            moments = {"as_of": state.as_of, "refreshed": state.refreshed}
            fields |= {name: times.to_datetime(time) for name, time in moments.items() if time is not None}
        return cls.model_validate(fields)


class Versions(BaseModel):
    """Every model that is kept, newest first."""

    models: list[Version]


class Activation(Form):
    """How to activate a model."""

    pin: Flag = False
    """Training does not replace a pinned model. Activating without this unpins."""


class Pruning(Form):
    """Which models to keep."""

    keep: Count
    """How many of each target's newest models to keep."""


class Pruned(BaseModel):
    """The names of the models that were removed."""

    removed: list[str]


@router.get("/admin/models")
def list_models(service: TheService) -> Versions:
    """Every model that is kept, newest first."""
    return Versions(models=[Version.of(record) for record in service.store.registry.all()])


@router.post("/admin/models/{model}/activate")
async def activate_model(model: str, service: TheService, how: Activation | None = None) -> Version:
    """Rolls back or forward, with no failed request. A damaged model is refused."""
    pin = (how or Activation()).pin
    return Version.of(await service.change(lambda: activate(service.store, model, pin=pin)))


@router.post("/admin/models/prune")
def prune_models(how: Pruning, service: TheService) -> Pruned:
    """Removes old models. The active one, the good one before it and an experiment's control stay."""
    return Pruned(removed=service.store.registry.prune(how.keep))
