"""`cdlcca refresh`."""

from typing import TYPE_CHECKING

from cdlcca.terminal import progress, say, shown_time

if TYPE_CHECKING:
    from cdlcca_trainer.refreshing.refresher import RefreshOutcome


def refresh() -> None:
    """Bring the active models up to date with the ratings since their training, with no new fit."""
    from cdlcca_store import ConflictError, Store
    from cdlcca_trainer.refreshing.refresher import Refresher

    with Store() as store, progress() as advance:
        outcomes = Refresher(store).run(advance)
    if not outcomes:
        say("There is no active model to refresh. Run cdlcca train first.")
    for outcome in outcomes:
        say(_sentence(outcome))
    if failed := [outcome.record.name for outcome in outcomes if outcome.failure]:
        raise ConflictError(
            f"The refresh failed for {', '.join(failed)}, whose last revision goes on answering."
        )


def _sentence(outcome: "RefreshOutcome") -> str:
    name, state = outcome.record.name, outcome.record.state
    if failure := outcome.failure:
        return f"{name}: {failure.stack or failure.error}"
    if state is None:
        return f"{name} was trained by an earlier release, and keeps its scores until it is retrained."
    said = f"{name} is now at" if outcome.changed else f"{name} is up to date, at"
    trends = "" if state.as_of is None else f", with trends as of {shown_time(state.as_of)}"
    return f"{said} revision {state.revision}{trends}."
