"""`cdlcca audience`."""

from functools import partial
from typing import Annotated

import typer

from cdlcca.commands.flags import Out, repeatable
from cdlcca.terminal import progress, say


def audience(
    domain: Annotated[str, typer.Argument(metavar="DOMAIN")],
    items: Annotated[list[str], repeatable("ITEM", "An item of the domain.", "--item")],
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="Users for each item.")] = 100,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A kept model to answer from.")] = None,
    out: Out = None,
) -> None:
    """Write the users who are likeliest to pick each item, without those who have it."""
    from cdlcca_inference.audience import SCHEMA, audiences
    from cdlcca_inference.snapshot import SnapshotReader
    from cdlcca_store import Store
    from cdlcca_store.files.writing import write_table
    from cdlcca_store.ids import clean_id

    named = list(dict.fromkeys(clean_id(item, "item id") for item in items))
    with Store() as store, progress() as advance:
        snapshot = SnapshotReader(store, [domain], attributes=False).snapshot
        for trouble in snapshot.troubles.values():
            say(trouble)
        rows = audiences(store, snapshot.recommender(domain, model), named, k, partial(advance, "Scoring"))
    count = write_table(SCHEMA, rows, out)
    if out:
        say(f"Wrote {count:,} rows to {out}.")
