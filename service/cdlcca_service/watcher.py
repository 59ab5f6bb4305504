"""Keeps a worker's snapshot current, off the event loop."""

import asyncio
from contextlib import suppress
from pathlib import Path

import structlog

from cdlcca_inference.snapshot import ServingSnapshot, SnapshotReader
from cdlcca_store import Store, UnavailableError

_POLL_SECONDS = 0.25
_CATCH_UP_SECONDS = 2
_log = structlog.get_logger()


class Watcher:
    """Polls a `store` for changes. `shared` is the folder in which workers share large catalogues."""

    def __init__(self, store: Store, shared: Path | None) -> None:
        self._reader = SnapshotReader(store, shared=shared)
        self._asked, self._next_look = asyncio.Event(), asyncio.Event()
        self._failure: str | None = None
        _log_changes(ServingSnapshot(self.snapshot.kept), self.snapshot)

    @property
    def snapshot(self) -> ServingSnapshot:
        """The latest snapshot."""
        return self._reader.snapshot

    async def run(self) -> None:
        """Polls until it is cancelled, and sooner whenever `catch_up` asks."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _POLL_SECONDS)
            self._asked.clear()
            this_look, self._next_look = self._next_look, asyncio.Event()
            await asyncio.to_thread(self._look)
            this_look.set()

    async def catch_up(self) -> None:
        """Waits, though not for long, until the snapshot shows all that was stored before the call."""
        self._asked.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_look.wait(), _CATCH_UP_SECONDS)

    def _look(self) -> None:
        before = self.snapshot
        try:
            self._reader.refresh()
        except Exception as error:  # the old snapshot goes on answering, whatever went wrong
            if str(error) != self._failure:
                is_bug = not isinstance(error, UnavailableError)
                _log.error("cannot look for changes", reason=str(error), exc_info=is_bug)
            self._failure = str(error)
        else:
            self._failure = None
            _log_changes(before, self.snapshot)


def _log_changes(before: ServingSnapshot, after: ServingSnapshot) -> None:
    for target, trouble in after.troubles.items() - before.troubles.items():
        _log.error("model is damaged", target=target, reason=trouble)
    for target, trouble in after.control_troubles.items() - before.control_troubles.items():
        _log.error("control is damaged, and the active model answers its arm", target=target, reason=trouble)
    for target, lag in after.lags.items() - before.lags.items():
        _log.error("revision cannot be loaded", target=target, reason=lag)
    for target, model in after.models().items() - before.models().items():
        _log.info("model is answering", target=target, model=model)
