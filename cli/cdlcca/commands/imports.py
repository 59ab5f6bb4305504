"""`cdlcca import`, and the flags that every importing command has."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cdlcca.terminal import progress, say

if TYPE_CHECKING:
    from cdlcca_store.files.opening import ReadOptions
    from cdlcca_store.importing import ImportReport

DomainArgument = Annotated[str, typer.Argument(help="The catalogue's name, such as book.")]
Files = Annotated[
    list[Path],
    typer.Argument(help="CSV or other delimited text, JSON Lines, Parquet or xlsx; or folders of them."),
]
Counts = Annotated[
    bool | None,
    typer.Option(
        "--counts/--no-counts", help="Whether the values are counts, such as plays, with no dislikes."
    ),
]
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
    domain: DomainArgument,
    files: Files,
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
    counts: Counts = None,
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
    from cdlcca_store import Scale, Store, importing, times

    options, began = read_options(columns, encoding, sheet, dates, skip_bad_rows, unrated, user), times.now()
    with Store() as store, progress() as advance:
        report = importing.import_ratings(
            store,
            domain,
            files,
            "auto" if scale is None else Scale.parse(scale),
            options,
            replace=replace,
            dry_run=dry_run,
            counts=counts,
            began=began,
            on_progress=advance,
        )
    describe(report, replace, "Ratings")
    if dry_run:
        say("This was a dry run: nothing was stored.")


def read_options(
    columns: str | None,
    encoding: str | None,
    sheet: str | None,
    dates: str | None,
    skip_bad_rows: bool,
    unrated: list[str] | None,
    user: str | None,
) -> "ReadOptions":
    """Returns the reader's options, from the values of the command's flags of the same names."""
    from cdlcca_store.files.dates import DateOrder
    from cdlcca_store.files.opening import ReadOptions

    order = DateOrder(dates) if dates else None
    return ReadOptions(columns, encoding, sheet, order, skip_bad_rows, unrated=unrated or (), user=user)


def describe(report: "ImportReport", replace: bool, rows: str) -> None:
    """Prints a `report` on these `rows`, with what was removed if the import was to `replace`."""
    from cdlcca_store.errors import counted

    for file in report.files:
        say(str(file))
    tally, domain = report.tally, report.domain
    name = f"{domain.name} (a new domain)" if report.is_new else domain.name
    kinds = (
        [f"scale {domain.scale or 'none (implicit feedback)'}"] if domain.scale or not domain.events else []
    )
    if domain.events:
        kinds.append("events " + ",".join(f"{event}={weight:g}" for event, weight in domain.events.items()))
    read = f"{counted(report.users, 'user')} and {counted(report.items, 'item')} read"
    say(f"{name}: {'; '.join(kinds)}; {read}.")
    if domain.counts and not domain.counts_given:
        say(
            "Most values are near the bottom of a wide scale, so they are taken for counts, which hold no "
            "dislikes. Give --no-counts if they are ratings."
        )
    removed = f", {tally.removed:,} removed" if replace else ""
    say(f"{rows}: {tally.added:,} added, {tally.changed:,} changed, {tally.ignored:,} ignored{removed}.")
    for other, count in report.shared_users.items():
        hint = "" if count else " The same person needs the same id in both."
        say(f"Users shared with {other}: {count:,}.{hint}")
