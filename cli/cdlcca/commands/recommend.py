"""`cdlcca recommend`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cdlcca.terminal import progress, say


def recommend(
    target: Annotated[str, typer.Option(metavar="DOMAIN", help="The domain to recommend in.")],
    users: Annotated[list[str] | None, typer.Option("--user", metavar="USER", help="Repeatable.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user with a rating in any domain.")] = False,
    k: Annotated[int, typer.Option("-k", min=1, max=1000, metavar="N", help="Items for each user.")] = 10,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .csv.gz or .parquet file, in place of standard output."),
    ] = None,
) -> None:
    """Write users' top items as CSV or Parquet: the same answers as GET /recommend."""
    if bool(users) == everyone:
        raise typer.BadParameter("give either --user or --all.")

    from cdlcca_service.recommending.batch import SCHEMA, BatchRecommender
    from cdlcca_service.recommending.lineup import LineupReader
    from cdlcca_store import Store
    from cdlcca_store.errors import quoted
    from cdlcca_store.files.writing import write_table
    from cdlcca_store.words import clean_id

    named = list(dict.fromkeys(clean_id(user, "user id") for user in users or ()))
    with Store() as store:
        lineup = LineupReader(store, target).lineup
        batches = BatchRecommender(store, lineup.recommender(target), k)
        for trouble in lineup.troubles.values():
            say(f"{trouble} The last good model answers in its place.")
        for user in named:
            if not store.ratings.count_known([user]):
                say(f"The user {quoted(user)} has no ratings, and gets the popular list.")
        if out is None:  # a bar would tangle with the rows
            write_table(SCHEMA, batches.for_users(named) if named else batches.for_everyone(), None)
            return
        with progress() as advance:
            rows = (
                batches.for_users(named) if named else batches.for_everyone(partial(advance, "Recommending"))
            )
            count = write_table(SCHEMA, rows, out)
    say(f"Wrote {count:,} recommendations to {out}.")
