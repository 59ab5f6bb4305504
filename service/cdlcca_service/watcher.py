"""Keeps a worker's lineup current, off the event loop."""

import asyncio
from contextlib import suppress

import structlog

from cdlcca_service.recommending.lineup import Lineup, LineupReader
from cdlcca_store import Store, UnavailableError

_POLL_SECONDS = 0.25
_CATCH_UP_SECONDS = 2
_log = structlog.get_logger()


class Watcher:
    def __init__(self, store: Store) -> None:
        self._reader = LineupReader(store)
        self._asked, self._next_look = asyncio.Event(), asyncio.Event()
        self._failure: str | None = None
        _log_changes(Lineup(), self.lineup)

    @property
    def lineup(self) -> Lineup:
        return self._reader.lineup

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _POLL_SECONDS)
            self._asked.clear()
            this_look, self._next_look = self._next_look, asyncio.Event()
            await asyncio.to_thread(self._look)
            this_look.set()

    async def catch_up(self) -> None:
        """Waits, though not for long, until the lineup shows all that was stored before the call."""
        self._asked.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_look.wait(), _CATCH_UP_SECONDS)

    def _look(self) -> None:
        before = self.lineup
        try:
            self._reader.refresh()
        except Exception as error:  # the old lineup goes on answering, whatever went wrong
            if str(error) != self._failure:
                is_bug = not isinstance(error, UnavailableError)
                _log.error("cannot look for changes", reason=str(error), exc_info=is_bug)
            self._failure = str(error)
        else:
            self._failure = None
            _log_changes(before, self.lineup)


def _log_changes(before: Lineup, after: Lineup) -> None:
    for target, trouble in after.troubles.items() - before.troubles.items():
        _log.error("model is damaged", target=target, reason=trouble)
    for target, model in after.models().items() - before.models().items():
        _log.info("model is answering", target=target, model=model)
