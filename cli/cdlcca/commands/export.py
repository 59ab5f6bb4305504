"""`cdlcca export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cdlcca.terminal import progress, say

Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A .csv, .csv.gz or .parquet file, in place of standard output."),
]


def export(
    domain: str,
    out: Out = None,
) -> None:
    """Write a domain's ratings as CSV or Parquet."""
    from cdlcca_store import Store
    from cdlcca_store.exporting import export_ratings

    with Store() as store:
        if out is None:  # a bar would tangle with the rows
            export_ratings(store, domain, None)
            return
        with progress() as advance:
            count = export_ratings(store, domain, out, partial(advance, f"Exporting {domain}"))
    say(f"Wrote {count:,} ratings to {out}.")
