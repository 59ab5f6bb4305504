"""Listing, making and changing domains."""

from typing import Annotated, Any, Self, cast

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field, model_validator

from cdlcca_service.fields import DomainName, EventName, Flag, Form, Number
from cdlcca_service.service import TheService
from cdlcca_store import Domain, Scale
from cdlcca_store.domain import MAX_EVENTS, DomainChanges

router = APIRouter(tags=["Domains and items"])

_EXAMPLES = [{"scale": [1, 5]}, {"scale": None, "events": {"view": 1, "purchase": 5, "dislike": -5}}]

Ends = Annotated[list[Number], Field(min_length=2, max_length=2)]


class DomainSettings(Form):
    """The settings to give a domain. One that is left out stays as it is."""

    scale: Ends | None = None
    """The lowest and the highest rating; null for implicit feedback."""
    events: Annotated[dict[EventName, Number], Field(max_length=MAX_EVENTS)] | None = None
    """The weight of every event that the domain takes. One of negative weight is a dislike."""
    keep_days: Number | None = None
    """Events that are older than this are removed; null keeps them for ever."""
    counts: Flag | None = None
    """Whether the ratings are counts, such as plays, which hold no dislikes; null has that detected."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("'scale' is missing, and so are events, keep_days and counts")
        return self

    def changes(self) -> DomainChanges:
        """Returns the settings that were given, as the store takes them."""
        scale = Scale(*self.scale) if self.scale else None
        settings = {**self.model_dump(), "scale": scale, "events": self.events or {}}
        return cast(DomainChanges, {name: settings[name] for name in self.model_fields_set})


class DescribedDomain(BaseModel):
    """A domain's name and settings."""

    name: str
    scale: Ends | None
    events: dict[str, float]
    keep_days: float | None
    counts: bool


class DomainFacts(DescribedDomain):
    """A domain's settings, its size, and the name of its active model."""

    users: int
    items: int
    ratings: int
    model: str | None


class Domains(BaseModel):
    """Every domain, in order of name."""

    domains: list[DomainFacts]


@router.get("/domains")
def list_domains(service: TheService) -> Domains:
    """Each domain's settings, size and active model."""
    models = {target: model.name for target, model in service.store.registry.active().items()}
    return Domains(
        domains=[
            DomainFacts(
                **_described(size.domain),
                users=size.users,
                items=size.items,
                ratings=size.ratings,
                model=models.get(size.domain.name),
            )
            for size in service.store.domains.sizes()
        ]
    )


@router.put("/admin/domains/{name}")
async def put_domain(
    name: DomainName, new: Annotated[DomainSettings, Body(examples=_EXAMPLES)], service: TheService
) -> DescribedDomain:
    """Makes a domain, or changes the settings given. The scale of one that has ratings can only widen."""
    store, changes = service.store, new.changes()

    def change() -> Domain:
        if changes.keys().isdisjoint({"scale", "events"}):
            store.domains.get(name)  # the other settings are not enough to make a domain of a misspelt name
        domain = store.domains.change(name, **changes)
        if "keep_days" in changes:
            store.upkeep.age_out(domain)
        return store.upkeep.detect_counts(domain)

    return DescribedDomain(**_described(await service.change(change)))


def _described(domain: Domain) -> dict[str, Any]:
    scale = [domain.scale.low, domain.scale.high] if domain.scale else None
    settings = {"events": dict(domain.events), "keep_days": domain.keep_days, "counts": domain.counts}
    return {"name": domain.name, "scale": scale, **settings}
