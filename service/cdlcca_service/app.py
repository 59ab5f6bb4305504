"""Puts one worker's application together: middleware, then fast path, then FastAPI and its routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from cdlcca_models.kernels.compiled import load_kernels
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_service.routes import (
    catalogue,
    console,
    docs,
    domains,
    experiments,
    health,
    jobs,
    models,
    ratings,
    recommend,
)
from cdlcca_service.routes.fast_path import FastPath
from cdlcca_service.service import Service
from cdlcca_service.web import problems
from cdlcca_service.web.access import DOCS_FILES, Access
from cdlcca_service.web.examples import add_examples
from cdlcca_service.web.middleware import EdgeMiddleware
from cdlcca_service.web.openapi import describe_middleware
from cdlcca_service.web.query import check_query
from cdlcca_store import Settings, Store

_DESCRIPTION = """Recommends in one catalogue from what a person rated in another.

Press **Authorize** and give a key from `cdlcca keys`. Routes under `/admin/` need the admin key.
The examples work on the demo, whose keys `cdlcca demo --keys` prints."""


def create_app(settings: Settings, shared: Path | None = None) -> ASGIApp:
    """Opens the store that `settings` names, and returns the application that serves it.

    `shared` is a folder in which the workers of one server share their large catalogues.
    """
    store = Store(settings)
    store.database.writes_keep_timeouts = True
    keys = store.keys()
    cache = VectorCache(settings.redis_url, keys.cache) if settings.redis_url else None
    load_kernels()  # No request may wait for Numba.
    service = Service(store, cache, shared)
    api = FastAPIOffline(
        title="cdlcca",
        version=version("cdlcca"),
        description=_DESCRIPTION,
        lifespan=_watching,
        dependencies=[Depends(check_query)],
        exception_handlers={
            HTTPException: problems.on_http_error,
            RequestValidationError: problems.on_invalid_request,
            Exception: problems.leave_to_middleware,
        },
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        docs_url=None,
        redoc_url=None,
        servers=[{"url": "."}],  # beside the document, wherever a proxy has put that
        static_url=DOCS_FILES,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # spans would carry user ids
    )
    api.state.service = service
    for feature in (recommend, ratings, domains, catalogue, models, experiments, jobs, health, console, docs):
        api.include_router(feature.router)
    document = api.openapi()  # which FastAPI keeps, and serves from then on
    describe_middleware(document)
    add_examples(document)
    return EdgeMiddleware(FastPath(api, service), Access(keys), frozenset(document["paths"]))


@asynccontextmanager
async def _watching(api: FastAPI) -> AsyncIterator[None]:
    with closing(api.state.service) as service:
        watching = asyncio.create_task(service.watcher.run())
        yield
        watching.cancel()
