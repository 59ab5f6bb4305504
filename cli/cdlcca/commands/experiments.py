"""`cdlcca experiments`."""

from typing import Annotated

import typer

from cdlcca.terminal import say, show_table

app = typer.Typer(help="Compare the active model with a control, on live traffic.", no_args_is_help=True)

TargetArgument = Annotated[str, typer.Argument(metavar="TARGET")]


@app.command("list")
def list_experiments() -> None:
    """Show the experiments that are running."""
    from cdlcca_store import Store

    with Store() as store:
        running = store.experiments.all().values()
    rows = [
        (each.target, each.control, f"{each.share:g}", f"{each.started:%Y-%m-%dT%H:%M:%SZ}")
        for each in running
    ]
    show_table(("target", "control", "share", "started"), rows)


@app.command()
def start(
    target: TargetArgument,
    control: Annotated[str, typer.Option(metavar="MODEL", help="popular, or one of the target's models.")],
    share: Annotated[float, typer.Option(metavar="FRACTION", help="Of users, who get the control's lists.")],
) -> None:
    """Give a share of users, always the same ones, the control's lists."""
    from cdlcca_inference.experiments import start_experiment
    from cdlcca_store import Store

    with Store() as store:
        started = start_experiment(store, target, control, share).started
    say(
        f"{share * 100:g}% of users get their lists of {target} from {control}. "
        f"Picks count from {started:%Y-%m-%dT%H:%M:%SZ}."
    )


@app.command()
def show(target: TargetArgument) -> None:
    """Show each arm's users and picks, and the active arm's lift."""
    from cdlcca_store import Store

    with Store() as store:
        found = store.experiments.read_out(target)
    rows = [(arm, f"{counts.users:,}", f"{counts.picks:,}") for arm, counts in found.arms.items()]
    show_table(("arm", "users", "picks"), rows)
    mean, low, high = ("?" if end is None else f"{end:+.1%}" for end in vars(found.lift).values())
    print(f"\nLift over {found.experiment.control}: {mean} ({low} to {high}). Verdict: {found.verdict}.")


@app.command()
def end(target: TargetArgument) -> None:
    """Give everyone the active model's lists again. The read-out goes with the experiment."""
    from cdlcca_store import Store

    with Store() as store:
        store.experiments.end(target)
    say(f"Everyone gets the active model's lists of {target}.")
