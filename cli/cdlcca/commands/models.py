"""`cdlcca models`."""

from typing import Annotated

import typer

from cdlcca.terminal import say, show_table, shown_time

app = typer.Typer(help="List, activate or prune models.", no_args_is_help=True)


@app.command("list")
def list_models() -> None:
    """Show every model that is kept, newest first, and how fresh its trends are."""
    from cdlcca_store import Store

    with Store() as store:
        models = store.registry.all()
    rows = [
        (
            model.name,
            model.target,
            ",".join(model.sources) or None,
            f"{model.created:%Y-%m-%dT%H:%M:%SZ}",
            "active,pinned" if model.pinned else "active" if model.active else None,
            model.state and model.state.revision,
            shown_time(model.state.as_of if model.state else None),
            shown_time(model.state.refreshed if model.state else None),
            model.damage or (model.state and model.state.error) or model.metrics.get("held_back"),
        )
        for model in models
    ]
    show_table(
        ("model", "target", "sources", "created", "state", "revision", "as_of", "refreshed", "error"), rows
    )


@app.command()
def activate(
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    pin: Annotated[bool, typer.Option("--pin", help="Keep training from replacing it.")] = False,
    if_active: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Change nothing unless this is the active model.")
    ] = None,
) -> None:
    """Make a model its target's active one: roll back or forward. Without --pin, this unpins."""
    from cdlcca_inference import loading
    from cdlcca_store import Store

    with Store() as store:
        record = loading.activate(store, model, pin=pin, if_active=if_active)
    say(f"{record.name} now answers for {record.target}{', and is pinned' if pin else ''}.")


@app.command()
def prune(
    keep: Annotated[int, typer.Option(min=1, metavar="N", help="How many of each target's newest to keep.")],
) -> None:
    """Remove old models. The active one, the good one before it and an experiment's control always stay."""
    from cdlcca_store import Store

    with Store() as store:
        removed = store.registry.prune(keep)
    say(f"Removed {', '.join(removed) or 'nothing'}.")
