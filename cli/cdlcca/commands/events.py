"""`cdlcca import-events`."""

from typing import Annotated

import typer

from cdlcca.commands import imports
from cdlcca.terminal import progress, say


def import_events(
    files: imports.Files,
    events: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="The events and their weights, as in view=1,purchase=5,dislike=-5. Weight 0 drops one.",
        ),
    ] = None,
    domain: Annotated[
        str | None, typer.Option(metavar="NAME", help="The domain of every row, in place of a column.")
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Their order, as in user,item,-,event; or their names, as in domain=Department,event=Kind.",
        ),
    ] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="Keep a column of ratings too, on this scale.")
    ] = None,
    counts: imports.Counts = None,
    unrated: imports.Unrated = None,
    user: imports.User = None,
    dates: imports.Dates = None,
    encoding: imports.Encoding = None,
    sheet: imports.Sheet = None,
    skip_bad_rows: imports.SkipBadRows = False,
    dry_run: imports.DryRun = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove what the files lack from the domains that they name.")
    ] = False,
) -> None:
    """Add a log of views, purchases and other events to its domains, and make those that are new."""
    from cdlcca_store import Scale, Store, importing_events, times
    from cdlcca_store.domain import parse_events
    from cdlcca_store.errors import counted

    options = imports.read_options(columns, encoding, sheet, dates, skip_bad_rows, unrated, user)
    weights, began = {} if events is None else parse_events(events), times.now()
    with Store() as store, progress() as advance:
        report = importing_events.import_events(
            store,
            files,
            weights,
            domain,
            None if scale is None else Scale.parse(scale),
            options,
            replace=replace,
            dry_run=dry_run,
            counts=counts,
            began=began,
            on_progress=advance,
        )
    for file in report.files:
        say(str(file))
    if report.dropped:
        say(f"Dropped {counted(report.dropped, 'row')} whose event has the weight 0.")
    for each in report.domains:
        imports.describe(each, replace, "Events")
    if dry_run:
        say("This was a dry run: nothing was stored.")
