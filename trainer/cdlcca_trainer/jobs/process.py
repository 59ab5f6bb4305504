"""Runs one job's training in a process of its own, so that neither its load nor its crash harms others."""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, Self

from cdlcca_store import Settings, Store, StoreError, UnavailableError
from cdlcca_store.jobs import TRAINER_DIED
from cdlcca_trainer.interrupts import children_ignore_interrupts

_NICENESS = 10  # requests come first, yet training still ends on a machine that is always busy


@dataclass(frozen=True)
class Ending:
    models: list[str] = field(default_factory=list)
    error: str | None = None
    may_pass: bool = False
    """The error is not the job's own, so another attempt may succeed."""
    stack: str | None = None


class JobProcess:
    def __init__(self, settings: Settings, work: dict[str, Any]) -> None:
        context = multiprocessing.get_context("spawn")
        self._news, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_main, args=(settings, work, sender))
        with sender, children_ignore_interrupts():
            self._process.start()
        self.pid = self._process.pid
        self.progress = 0.0
        os.setpriority(os.PRIO_PROCESS, self.pid or 0, max(_NICENESS, os.nice(0)))

    def listen(self, seconds: float) -> Ending | None:
        """Waits for the next piece of news, and returns it if it is the last."""
        try:
            news = self._news.recv() if self._news.poll(seconds) else self.progress
        except EOFError:
            return Ending(error=TRAINER_DIED, may_pass=True)
        if isinstance(news, Ending):
            return news
        self.progress = news
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()  # safe at any point, since a model is published whole or not at all
        self._process.join()
        self._news.close()


def _main(settings: Settings, work: dict[str, Any], parent: Connection) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    sending = threading.Lock()

    def tell(news: float | Ending) -> None:
        with sending:
            parent.send(news)

    tell(_train(settings, work, lambda stage, fraction: tell(float(fraction))))


def _train(settings: Settings, work: dict[str, Any], progress: Callable[[str, float], None]) -> Ending:
    # Here, so that only this process loads the mathematics.
    from cdlcca_trainer.request import Request
    from cdlcca_trainer.training import train

    try:
        with Store(settings) as store:
            request = Request(tuple(work.get("targets", ())), tuple(work.get("sources", ())))
            outcomes = train(store, request, progress)
    except StoreError as error:
        return Ending(error=str(error), may_pass=isinstance(error, UnavailableError))
    except OSError as error:
        return Ending(error=f"The model could not be written: {error.strerror or error}.")
    except MemoryError:
        return Ending(error="The trainer ran out of memory.")
    except Exception as error:
        reason = f"Training met a bug ({type(error).__name__}). The trainer's log tells more."
        return Ending(error=reason, stack=traceback.format_exc())
    refusals = [outcome.refusal for outcome in outcomes if outcome.refusal]
    return Ending([outcome.model for outcome in outcomes], " ".join(refusals) or None)


def _die_with_parent() -> None:
    """With no heartbeat the job goes to another trainer, and this one must not publish after that."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
