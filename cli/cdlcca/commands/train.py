"""`cdlcca train`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from cdlcca.terminal import progress, say, show_table

if TYPE_CHECKING:
    from cdlcca_store import Store
    from cdlcca_trainer.measuring.report import Figures
    from cdlcca_trainer.request import TrainingRequest
    from cdlcca_trainer.training import TrainingOutcome

_HEADER = (
    "target",
    "from",
    "shared users",
    "gain over popularity",
    "RMSE (item means)",
    "catalogue",
    "verdict",
)

Repeatable = list[str] | None


def train(
    source: Annotated[
        Repeatable,
        typer.Option(metavar="DOMAIN", help="Add a source to those of the active model. Repeatable."),
    ] = None,
    target: Annotated[
        Repeatable, typer.Option(metavar="DOMAIN", help="Train only this domain. Repeatable.")
    ] = None,
    without: Annotated[
        Repeatable, typer.Option(metavar="DOMAIN", help="Drop a source, until --source names it again.")
    ] = None,
    settings: Annotated[
        Repeatable,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, until --set NAME=default."),
    ] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="Search for better settings, which later training keeps.")
    ] = False,
    activate: Annotated[bool, typer.Option(help="Serve the new models, if they pass the checks.")] = True,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Train on this Dask cluster. By default, CDLCCA_SCHEDULER."),
    ] = None,
) -> None:
    """Fit a model for every domain, or those named, and activate it."""
    from cdlcca_store import Store
    from cdlcca_trainer.request import TrainingRequest

    request = TrainingRequest(
        tuple(target or ()),
        tuple(source or ()),
        tuple(without or ()),
        named_values(settings),
        activate,
        tune,
        scheduler,
    )
    with Store() as store:
        train_and_tell(store, request)


def named_values(settings: Repeatable) -> dict[str, str]:
    """Returns the values by name from `settings`, each of which is written `NAME=VALUE`."""
    return {
        name.strip(): value.strip() for name, _, value in (each.partition("=") for each in settings or ())
    }


def train_and_tell(store: "Store", request: "TrainingRequest") -> None:
    """Trains what the `request` asks for in `store`, and prints the results.

    Raises:
        ConflictError: If a model was refused, once everything has been printed.
    """
    from cdlcca_store import ConflictError
    from cdlcca_trainer.training import train

    if scheduler := request.scheduler or store.settings.scheduler:
        say(f"Training on the Dask cluster at {scheduler}.")
    with progress() as advance:
        outcomes = train(store, request, advance)
    show_table(_HEADER, [row for outcome in outcomes for row in _rows(outcome)])
    for outcome in outcomes:
        _tell(outcome, request)
    if refusals := [outcome.refusal for outcome in outcomes if outcome.refusal]:
        raise ConflictError("\n".join(refusals))


def _rows(outcome: "TrainingOutcome") -> Iterator[Sequence[object]]:
    report = outcome.report
    for source, figures in report["pairs"].items():
        yield outcome.plan.target, source, figures["shared_users"], *_cells(figures)
    used = [source for source, figures in report["pairs"].items() if figures["verdict"] != "no signal"]
    if len(used) > 1:
        yield outcome.plan.target, "+".join(used), None, *_cells(report["cold"])
    yield outcome.plan.target, outcome.plan.target, None, *_cells(report["own"])
    if used:
        yield outcome.plan.target, "+".join([*used, outcome.plan.target]), None, *_cells(report["warm"])


def _cells(figures: "Figures") -> Sequence[object]:
    lift, coverage = figures["gain"], figures["coverage"]
    return (
        lift and f"{lift['mean']:+z.1%} ({lift['low']:+z.1%} to {lift['high']:+z.1%})",
        None if figures["rmse"] is None else f"{figures['rmse']:.3f} ({figures['item_mean_rmse']:.3f})",
        None if coverage is None else f"{coverage:.1%}",
        figures["verdict"],
    )


def _tell(outcome: "TrainingOutcome", request: "TrainingRequest") -> None:
    target = outcome.plan.target
    if outcome.report["split"] == "time":
        say(f"The model of {target} was judged on the latest ratings, beside the best trending list.")
    else:
        say(f"The model of {target} was judged on held-out users, and ranks without time.")
    for kind in outcome.report["fallback"]:
        who = "with" if kind == "warm" else "without"
        say(
            f"It lost to that list for users {who} a rating in {target}, so they get its trending term alone."
        )
    for source in outcome.plan.dropped:
        say(f"The model of {target} leaves out {source}, as asked. --source {source} brings it back.")
    if not outcome.report["pairs"]:
        say(f"The model of {target} has no source: it uses its own ratings and popular items.")
    if outcome.plan.overrides:
        say(f"The model of {target} has its own settings: {_listed(outcome.plan.overrides)}.")
    if outcome.plan.tuned:
        say(f"The model of {target} has tuned settings: {_listed(outcome.plan.tuned)}.")
    elif request.tune:
        say(f"Tuning found no settings for {target} that are clearly better.")
    if outcome.activated:
        say(f"Activated {outcome.model}.")
    elif not outcome.refusal:
        why = ", because the active model is pinned" if request.activate else ""
        say(f"Not activated{why}. To serve it, run `cdlcca models activate {outcome.model}`.")


def _listed(settings: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={value:.10g}" for name, value in settings.items())
