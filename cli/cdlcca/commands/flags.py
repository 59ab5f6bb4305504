"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A .csv, .csv.gz or .parquet file, in place of standard output."),
]


def repeatable(metavar: str, meaning: str, *flags: str) -> Any:
    """Returns an option that may be given several times, with its `metavar`, `meaning` and any `flags`."""
    return typer.Option(*flags, metavar=metavar, help=f"{meaning} Repeatable.")
