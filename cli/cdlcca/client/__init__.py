"""A typed client of the HTTP API. It needs only httpx and Pydantic."""

from cdlcca.client.clients import AsyncClient, Client
from cdlcca.client.errors import ApiError, JobError, NoAnswerError

__all__ = ["ApiError", "AsyncClient", "Client", "JobError", "NoAnswerError"]
