"""`cdlcca import`, and the flags that every importing command has."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cdlcca.terminal import progress, say

if TYPE_CHECKING:
    from cdlcca_store.importing import ImportReport

Domain = Annotated[str, typer.Argument(help="The catalogue's name, such as book.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="For text that is not UTF-8, such as cp1252.")
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sheet to read, where a workbook has several.")
]
Dates = Annotated[
    Literal["day-first", "month-first"] | None, typer.Option(help="How to read a date such as 01/02/2024.")
]
Unrated = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help='A value that means "seen, not rated", such as -1. Repeatable.'),
]
User = Annotated[
    str | None, typer.Option(metavar="ID", help="The user of every row, for one person's export.")
]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="Leave bad rows out, and say how many.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and store nothing.")]


def import_ratings(
    domain: Domain,
    files: Annotated[
        list[Path],
        typer.Argument(help="CSV or other delimited text, JSON Lines, Parquet or xlsx; or folders of them."),
    ],
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Their order, as in item,user,-,rating; or their names, as in user=Member,item=SKU.",
        ),
    ] = None,
    scale: Annotated[
        str | None,
        typer.Option(metavar="LOW:HIGH", help="The ratings' range, or none for implicit feedback."),
    ] = None,
    unrated: Unrated = None,
    user: User = None,
    dates: Dates = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove the ratings that the files lack.")
    ] = False,
) -> None:
    """Add ratings to a domain, and make the domain if it is new."""
    from cdlcca_store import Scale, Store, importing
    from cdlcca_store.files.dates import DateOrder
    from cdlcca_store.files.opening import ReadOptions

    options = ReadOptions(
        columns, encoding, sheet, dates and DateOrder(dates), skip_bad_rows, unrated=unrated or (), user=user
    )
    with Store() as store, progress() as advance:
        report = importing.import_ratings(
            store,
            domain,
            files,
            "auto" if scale is None else Scale.parse(scale),
            options,
            replace=replace,
            dry_run=dry_run,
            on_progress=advance,
        )
    _describe(report, replace)
    if dry_run:
        say("This was a dry run: nothing was stored.")


def _describe(report: "ImportReport", replace: bool) -> None:
    from cdlcca_store.errors import counted

    for file in report.files:
        say(str(file))
    tally, scale = report.tally, report.domain.scale or "none (implicit feedback)"
    name = f"{report.domain.name} (a new domain)" if report.is_new else report.domain.name
    say(f"{name}: scale {scale}; {counted(report.users, 'user')} and {counted(report.items, 'item')} read.")
    removed = f", {tally.removed:,} removed" if replace else ""
    say(f"Ratings: {tally.added:,} added, {tally.changed:,} changed, {tally.ignored:,} ignored{removed}.")
    for other, count in report.shared_users.items():
        hint = "" if count else " The same person needs the same id in both."
        say(f"Users shared with {other}: {count:,}.{hint}")
