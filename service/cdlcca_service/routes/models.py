"""The versions of each target's model: listing, rolling back, pinning and pruning."""

from datetime import datetime
from typing import Any, Self

from fastapi import APIRouter
from pydantic import BaseModel

from cdlcca_inference.loading import activate
from cdlcca_service.fields import Count, Flag, Form
from cdlcca_service.service import TheService
from cdlcca_store import ModelRecord

router = APIRouter(tags=["Models"])


class Version(BaseModel):
    """`error` says why the model could not be loaded. If it is active, the last good one answers for it."""

    model: str
    target: str
    sources: list[str]
    active: bool
    pinned: bool
    created: datetime
    metrics: dict[str, Any]
    error: str | None

    @classmethod
    def of(cls, record: ModelRecord) -> Self:
        return cls.model_validate(vars(record) | {"model": record.name, "error": record.damage})


class Versions(BaseModel):
    models: list[Version]


class Activation(Form):
    pin: Flag = False
    """Training does not replace a pinned model. Activating without this unpins."""


class Pruning(Form):
    keep: Count
    """How many of each target's newest models to keep."""


class Pruned(BaseModel):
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
    """Removes old models. The active one always stays, and so does the good one before it."""
    return Pruned(removed=service.store.registry.prune(how.keep))
