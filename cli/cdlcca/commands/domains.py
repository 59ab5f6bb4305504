"""`cdlcca domains`."""

import sys
from typing import Annotated

import typer

from cdlcca.terminal import say, show_table

app = typer.Typer(help="List or delete domains.", no_args_is_help=True)

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first. Needed where there is no terminal.")]


@app.command("list")
def list_domains() -> None:
    """Show each domain's scale, size and active model."""
    from cdlcca_store import Store

    with Store() as store:
        store.upkeep.recover()
        sizes = store.domains.sizes()
        models = {target: model.name for target, model in store.registry.active().items()}
    rows = [
        (
            size.domain.name,
            size.domain.scale or "none",
            size.users,
            size.items,
            size.ratings,
            models.get(size.domain.name),
        )
        for size in sizes
    ]
    show_table(("domain", "scale", "users", "items", "ratings", "model"), rows)


@app.command()
def delete(
    domain: str,
    yes: Yes = False,
) -> None:
    """Delete a domain for good, with its ratings, its items and the models that predict it."""
    from cdlcca_store import Store
    from cdlcca_store.errors import counted

    with Store() as store:
        store.upkeep.recover()  # this may be a second try, after a deletion that was killed
        found = store.domains.get(domain)
        size = next(each for each in store.domains.sizes() if each.domain == found)
        models = [model.name for model in store.registry.all() if model.target == domain]
        what = (
            f"the domain {domain}, with {counted(size.ratings, 'rating')} and {counted(len(models), 'model')}"
        )
        confirm_deletion(what, yes)
        store.domains.delete(domain)
        store.registry.discard_files(models)
        readers = [target for target, model in store.registry.active().items() if domain in model.sources]
    say(f"Deleted {what}.")
    if readers:
        say(f"It was a source for {', '.join(readers)}. Run `cdlcca train` to fit those without it.")


def confirm_deletion(what: str, yes: bool) -> None:
    """Asks whether to delete `what`, unless the user has said `yes` already. It raises unless they agree."""
    from cdlcca_store import InvalidError

    if not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise InvalidError(f"There is no terminal to ask on. To delete {what}, give --yes.")
        typer.confirm(f"Delete {what}, for good?", abort=True, err=True)
