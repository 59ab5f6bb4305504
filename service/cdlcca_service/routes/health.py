"""For orchestrators and monitoring."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from cdlcca_service import metrics
from cdlcca_service.service import TheService

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    """Says that the process is alive."""

    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    """Says that the service can answer, and whether it also takes writes."""

    status: Literal["ok", "read-only"]
    reason: str | None = None
    """Why the database takes no writes. Everything that only reads still works."""


@router.get("/healthz")
async def healthz() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz", response_model_exclude_none=True)
async def readyz(service: TheService) -> Readiness:
    """The database answers, and each trained target has a good model loaded. Redis is not needed."""
    refusal = await service.read(service.store.database.ping)
    snapshot = service.watcher.snapshot
    for target in snapshot.troubles:
        snapshot.recommender(target)  # raises unless an earlier model stands in
    return Readiness(status="read-only", reason=refusal) if refusal else Readiness(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def scrape_metrics(service: TheService) -> PlainTextResponse:
    """Prometheus text, summed over this server's workers."""
    return PlainTextResponse(metrics.scrape(service.store), media_type=CONTENT_TYPE_PLAIN_0_0_4)
