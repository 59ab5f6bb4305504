"""Reaches a Dask scheduler, or says within seconds why not."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version

import dask
from distributed import Client, Security, rpc

from cdlcca_store import InvalidError, UnavailableError
from cdlcca_store.errors import quoted
from cdlcca_trainer.cluster.workers import Workers

_RELEASE = version("cdlcca")
_ANSWER_SECONDS = 5


@contextmanager
def connect(address: str) -> Iterator[Workers]:
    """Connects to the Dask scheduler at `address`, and gives its workers until the context ends."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters is raised
    _check_address(address)
    # Large arguments are meant: the scheduler must keep them to run a lost task again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        client = Client(address, timeout=_ANSWER_SECONDS)
        try:
            _check_releases(client)
            yield Workers(client, _ANSWER_SECONDS)
        finally:
            with suppress(OSError):
                client.close(_ANSWER_SECONDS)


def _check_address(address: str) -> None:
    """Dask's own time-out ends once a port accepts, so its client would wait for ever on a silent one."""

    async def kind() -> object:
        async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
            return (await server.identity())["type"]

    try:
        found = asyncio.run(asyncio.wait_for(kind(), _ANSWER_SECONDS))
    except ValueError:
        raise InvalidError(
            f"{quoted(address)} is not a scheduler's address: write tcp://HOST:PORT."
        ) from None
    except (OSError, MemoryError):  # another server's greeting reads as the length of a vast message
        found = None
    if found != "Scheduler":
        raise UnavailableError(
            f"No Dask scheduler answers at {quoted(address)}. Start one with `dask scheduler`, "
            "and give the address that it prints."
        )


def _check_releases(client: Client) -> None:
    found = client.run(version, "cdlcca", on_error="return")
    try:
        found["the scheduler"] = client.run_on_scheduler(version, "cdlcca")
    except PackageNotFoundError:
        found["the scheduler"] = None
    for place, release in found.items():
        if release != _RELEASE:
            raise InvalidError(f"Dask at {place} does not have cdlcca {_RELEASE}: install it there.")
