"""`cdlcca import-items`, `cdlcca export-items` and `cdlcca delete-items`."""

from pathlib import Path
from typing import Annotated

import typer

from cdlcca.commands.domains import Yes, confirm_deletion
from cdlcca.commands.flags import Out
from cdlcca.commands.imports import DomainArgument, DryRun, Encoding, Sheet, SkipBadRows
from cdlcca.terminal import progress, say


def import_items(
    domain: DomainArgument,
    files: Annotated[
        list[Path],
        typer.Argument(help="Tables of item, title, categories, hidden, description and any attributes."),
    ],
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Their order, as in item,-,title; or their names, as in item=SKU,title=Label.",
        ),
    ] = None,
    attributes: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Keep only these other columns, as in brand,stock; or none."),
    ] = None,
    category_separator: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What stands between categories, such as a comma.")
    ] = None,
    restore_deleted: Annotated[
        bool, typer.Option("--restore-deleted", help="Bring back the deleted items that the files name.")
    ] = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
) -> None:
    """Set items' titles, categories, descriptions, hidden flags and attributes."""
    from cdlcca_store import Store
    from cdlcca_store.errors import counted
    from cdlcca_store.files.opening import ReadOptions
    from cdlcca_store.items import transfer

    options = ReadOptions(
        columns,
        encoding,
        sheet,
        skip_bad_rows=skip_bad_rows,
        category_separator=category_separator,
        attributes=attributes,
    )
    with Store() as store, progress() as advance:
        report = transfer.import_items(
            store,
            domain,
            files,
            options,
            restore_deleted=restore_deleted,
            dry_run=dry_run,
            on_progress=advance,
        )
    for file in report.files:
        say(str(file))
    say(f"{domain}: {counted(report.described, 'item')} described, {report.new:,} of them new to the domain.")
    if report.passed_over:
        say(f"Left out {counted(report.passed_over, 'deleted item')}. --restore-deleted brings them back.")
    if dry_run:
        say("This was a dry run: nothing was stored.")


def export_items(domain: DomainArgument, out: Out = None) -> None:
    """Write a domain's described items as CSV or Parquet, in the form that import-items reads."""
    from cdlcca_store import Store
    from cdlcca_store.errors import counted
    from cdlcca_store.items import transfer

    with Store() as store:
        count = transfer.export_items(store, domain, out)
    if out:
        say(f"Wrote {counted(count, 'item')} to {out}.")


def delete_items(
    domain: DomainArgument,
    items: Annotated[list[str], typer.Argument(help="The items' ids.")],
    yes: Yes = False,
) -> None:
    """Remove items for good, with everyone's ratings of them."""
    from cdlcca_store import Store
    from cdlcca_store.errors import counted
    from cdlcca_store.items.removing import remove_items

    what = f"{counted(len(set(items)), 'item')} of {domain}, with all their ratings"
    confirm_deletion(what, yes)
    with Store() as store:
        remove_items(store, domain, items)
    say(f"Deleted {what}.")
