"""`cdlcca domains`."""

import typer

from cdlcca.terminal import say, show_table

app = typer.Typer(help="List or delete domains.", no_args_is_help=True)


@app.command("list")
def list_domains() -> None:
    """Show each domain's scale, size and active model."""
    from cdlcca_store import Store

    with Store() as store:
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
def delete(domain: str) -> None:
    """Delete a domain for good, with its ratings, its items and the models that predict it."""
    from cdlcca_store import Store

    with Store() as store:
        models = [model.name for model in store.registry.all() if model.target == domain]
        store.domains.delete(domain)
        store.registry.discard_files(models)
    say(f"Deleted the domain {domain}.")
