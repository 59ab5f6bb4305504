"""Runs jobs in a process of their own, so that neither their load nor their crash harms others."""

import multiprocessing
import os
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

from cdlcca_store import Settings, Store
from cdlcca_store.jobs import TRAINER_DIED
from cdlcca_trainer.interrupts import children_ignore_interrupts
from cdlcca_trainer.jobs.tasks import Ending, Work, WorkFactory

_NICENESS = 10  # requests come first, yet training still ends on a machine that is always busy


class JobProcess:
    """Does one piece of work after another, until it is closed.

    Args:
        settings: Those of the store that it opens.
        task: What it does with each piece of work.
    """

    def __init__(self, settings: Settings, task: WorkFactory) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_main, args=(settings, task, other_end))
        with other_end, children_ignore_interrupts():
            self._process.start()
        self.pid = self._process.pid
        self.progress = 0.0
        os.setpriority(os.PRIO_PROCESS, self.pid or 0, max(_NICENESS, os.nice(0)))

    def is_alive(self) -> bool:
        """Returns whether it can still take work."""
        return self._process.is_alive()

    def begin(self, work: dict[str, Any]) -> None:
        """Hands it a job's `work`."""
        self.progress = 0.0
        with suppress(ConnectionError):  # `listen` tells of its death
            self._pipe.send(work)

    def listen(self, seconds: float) -> Ending | None:
        """Waits up to so many `seconds` for the next piece of news, and returns it if it is the last."""
        try:
            news = self._pipe.recv() if self._pipe.poll(seconds) else self.progress
        except (EOFError, ConnectionError):
            self._process.join()
            return Ending(error=TRAINER_DIED, may_pass=True)
        if isinstance(news, Ending):
            return news
        self.progress = news
        return None

    def close(self) -> None:
        """Ends it. That is safe at any point, since a model or a revision appears whole or not at all."""
        self._process.terminate()
        self._process.join()
        self._pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _main(settings: Settings, task: WorkFactory, parent: Connection) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    sending = threading.Lock()

    def tell(news: float | Ending) -> None:
        with sending:
            parent.send(news)

    run: Work | None = None
    with suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            work = parent.recv()
            try:
                run = run or task(Store(settings))
                ending = run(work, lambda stage, fraction: tell(float(fraction)))
            except Exception as error:
                ending = Ending.of(error)
            tell(ending)


def _die_with_parent() -> None:
    """With no heartbeat the job goes to another trainer, and this one must not publish after that."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
