"""`cdlcca recommend`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cdlcca.commands.flags import Out, repeatable
from cdlcca.terminal import progress, say


def recommend(
    context: typer.Context,
    targets: Annotated[list[str], repeatable("DOMAIN", "Where to recommend. Several are mixed.", "--target")],
    users: Annotated[list[str] | None, repeatable("USER", "Whom to recommend to.", "--user")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user with a rating in any domain.")] = False,
    k: Annotated[int, typer.Option("-k", min=1, max=1000, metavar="N", help="Items for each user.")] = 10,
    offset: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="Best items to pass over.")] = 0,
    exclude: Annotated[list[str] | None, repeatable("ITEM", "Leave this item out.")] = None,
    exclude_file: Annotated[
        list[Path] | None, repeatable("FILE", "Leave out these user,item rows, such as an earlier output.")
    ] = None,
    category: Annotated[list[str] | None, repeatable("NAME", "Only items in any of these.")] = None,
    candidates: Annotated[list[str] | None, repeatable("ITEM", "Only these items.")] = None,
    where: Annotated[list[str] | None, repeatable("RULE", "Only items that pass, as in 'stock>0'.")] = None,
    max_per: Annotated[list[str] | None, repeatable("NAME:N", "At most N items with one value.")] = None,
    min_rating: Annotated[
        float | None, typer.Option(metavar="R", help="Only items predicted this high.")
    ] = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Leave out only dislikes.")] = False,
    diversity: Annotated[float, typer.Option(metavar="0..1", help="Prefer items unlike those above.")] = 0,
    novelty: Annotated[float, typer.Option(metavar="0..1", help="Prefer less popular items.")] = 0,
    models: Annotated[list[str] | None, repeatable("NAME", "A kept model to answer from.", "--model")] = None,
    source: Annotated[list[str] | None, repeatable("DOMAIN", "Only these domains' ratings count.")] = None,
    personal: Annotated[bool, typer.Option(help="--no-personal gives the popular list.")] = True,
    out: Out = None,
) -> None:
    """Write users' top items as CSV or Parquet: the same answers as GET /recommend."""
    if bool(users) == everyone:
        raise typer.BadParameter("give either --user or --all.")

    from cdlcca.options import checked_options
    from cdlcca_inference.arms import Assigner
    from cdlcca_inference.batch import BatchRecommender
    from cdlcca_inference.exclusions import Exclusions
    from cdlcca_inference.snapshot import SnapshotReader
    from cdlcca_models.recommending import Options
    from cdlcca_store import Store
    from cdlcca_store.errors import quoted
    from cdlcca_store.files.writing import write_table
    from cdlcca_store.ids import clean_id

    flags = {name: context.params[name] for name in Options.model_fields}
    options = checked_options({name: value for name, value in flags.items() if value not in ((), [])})
    named = list(dict.fromkeys(clean_id(user, "user id") for user in users or ()))
    with Store() as store:
        snapshot = SnapshotReader(store, targets, attributes=bool(where or max_per)).snapshot
        assigner = Assigner(snapshot, targets, models or (), source or (), personal)
        batches = BatchRecommender(
            store, assigner, options, Exclusions(exclude_file) if exclude_file else None
        )
        for trouble in snapshot.control_troubles.values():
            say(f"{trouble} The active model answers the control arm too.")
        for trouble in snapshot.troubles.values():
            say(f"{trouble} The last good model answers in its place.")
        for user in named:
            if not store.ratings.count_known([user]):
                say(f"The user {quoted(user)} has no ratings, and gets the popular list.")
        if out is None:  # a bar would tangle with the rows
            write_table(batches.schema, batches.for_users(named) if named else batches.for_everyone(), None)
            return
        with progress() as advance:
            rows = (
                batches.for_users(named) if named else batches.for_everyone(partial(advance, "Recommending"))
            )
            count = write_table(batches.schema, rows, out)
    say(f"Wrote {count:,} recommendations to {out}.")
