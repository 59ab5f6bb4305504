"""Which worker keeps which block, and waiting without hanging."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from cdlcca_store import UnavailableError
from cdlcca_trainer.cluster.tasks import RemoteCall

_BUSY_SECONDS = 30  # for a scheduler that has answered before
_RESTART_SECONDS = 30  # for a cluster that has lost every worker
_LOOK_SECONDS = 1


class Workers:
    """The workers of a Dask `client`, with a block for each one that was there at the start."""

    def __init__(self, client: Client, patience: float) -> None:
        self._client = client
        self._homes = self._alive(patience, "has no workers")
        self._running: list[Future[Any]] = []
        self._next_look = 0.0
        # An empty task makes each worker import the mathematics while the database is being frozen.
        self.start([[RemoteCall(int)]] * len(self))

    def __len__(self) -> int:
        return len(self._homes)

    def start(self, calls: Sequence[Sequence[Any]]) -> list[Future[Any]]:
        """Starts one of the `calls` for each block, on the worker that holds it, and returns the futures."""
        # With two tasks ready on one worker, Dask would move one to an idle worker, and its ratings with it.
        if self._running and not any(each is self._running[0] for each in calls[0]):
            self._wait(self._running)
        self._running = [
            self._client.submit(RemoteCall.run, *call, workers=[home], allow_other_workers=True, pure=False)
            for call, home in zip(calls, self._homes, strict=False)
        ]
        return self._running

    def anywhere(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Starts `function` with `arguments` on any worker, and returns its future."""
        return self._client.submit(function, *arguments, pure=False)

    def results(self, futures: list[Future[Any]]) -> list[Any]:
        """Waits for the `futures` and returns their results, or raises if the cluster is lost."""
        self._wait(futures)
        try:
            found: list[Any] = self._client.gather(futures)
        except KilledWorker:
            raise UnavailableError(
                "The same block of users has killed several Dask workers. They may lack memory: add more."
            ) from None
        return found

    def _wait(self, futures: list[Future[Any]]) -> None:
        while True:
            if time.monotonic() >= self._next_look:
                self._rehouse(self._alive(_RESTART_SECONDS, "has lost all its workers"))
                self._next_look = time.monotonic() + _LOOK_SECONDS
            try:
                wait(futures, _LOOK_SECONDS)
                return
            except TimeoutError:
                pass
            except CancelledError:
                raise _scheduler_gone() from None

    def _alive(self, patience: float, lack: str) -> list[str]:
        deadline = time.monotonic() + patience
        while not (workers := self._ask_for_workers()):
            if time.monotonic() > deadline:
                raise UnavailableError(f"The Dask scheduler {lack}. Start some with `dask worker ADDRESS`.")
            time.sleep(0.1)
        return workers

    def _rehouse(self, alive: list[str]) -> None:
        for block, home in enumerate(self._homes):
            if home not in alive:
                self._homes[block] = min(alive, key=self._homes.count)

    def _ask_for_workers(self) -> list[str]:
        try:
            return sorted(self._client.nthreads(callback_timeout=_BUSY_SECONDS))
        except (OSError, AttributeError):
            raise _scheduler_gone() from None


def _scheduler_gone() -> UnavailableError:
    return UnavailableError("The Dask scheduler has stopped answering. Start it again, and then train.")
