"""What a job's process does. The mathematics is imported only when a task runs, and so only there."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from cdlcca_store import Store, StoreError, UnavailableError
from cdlcca_trainer.progress import Progress


@dataclass(frozen=True)
class Ending:
    """How a piece of work ended.

    Attributes:
        models: Those that it made or refreshed.
        error: Why it failed, or None if it did not.
        may_pass: Whether the error is not the job's own, so that another attempt may succeed.
        stack: The traceback of a bug.
    """

    models: list[str] = field(default_factory=list)
    error: str | None = None
    may_pass: bool = False
    stack: str | None = None

    @classmethod
    def of(cls, error: Exception) -> "Ending":
        """Returns the ending of work that raised an `error`. Call it while that is being handled."""
        if isinstance(error, StoreError):
            return cls(error=str(error), may_pass=isinstance(error, UnavailableError))
        if isinstance(error, OSError):
            return cls(error=f"The model could not be written: {error.strerror or error}.")
        if isinstance(error, MemoryError):
            return cls(error="The trainer ran out of memory.")
        reason = f"The trainer met a bug ({type(error).__name__}). Its log tells more."
        return cls(error=reason, stack=traceback.format_exc())


Work = Callable[[dict[str, Any], Progress], Ending]
WorkFactory = Callable[[Store], Work]
"""Prepares for any number of jobs of one kind."""


def retraining(store: Store) -> Work:
    """Trains on the `store`, for the targets and sources that a job names."""
    from cdlcca_trainer.request import TrainingRequest
    from cdlcca_trainer.training import train

    def run(work: dict[str, Any], progress: Progress) -> Ending:
        request = TrainingRequest(tuple(work.get("targets", ())), tuple(work.get("sources", ())))
        outcomes = train(store, request, progress)
        refusals = [outcome.refusal for outcome in outcomes if outcome.refusal]
        return Ending([outcome.model for outcome in outcomes], " ".join(refusals) or None)

    return run


def refreshing(store: Store) -> Work:
    """Refreshes the `store`'s models, which stay loaded from one refresh to the next."""
    from cdlcca_trainer.refreshing.refresher import Refresher

    refresher = Refresher(store)

    def run(work: dict[str, Any], progress: Progress) -> Ending:
        outcomes = refresher.run(progress)
        done = [each.record.name for each in outcomes if each.record.state and not each.failure]
        failures = [each.failure for each in outcomes if each.failure]
        return replace(failures[0], models=done) if failures else Ending(done)

    return run
