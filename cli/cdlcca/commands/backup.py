"""`cdlcca backup` and `cdlcca restore`."""

from pathlib import Path
from typing import Annotated

import typer

from cdlcca.terminal import progress, say

File = Annotated[Path, typer.Argument(metavar="FILE")]


def backup(file: File) -> None:
    """Write ratings, items, deletions and models to one file. The service may go on running."""
    from cdlcca_store import Store
    from cdlcca_store.backup import back_up

    with Store() as store, progress() as advance:
        left_out = back_up(store, file, advance, find_damage)
    if left_out:
        say(f"Left out the missing or damaged files of models that are not active: {', '.join(left_out)}.")
    say(f"Wrote the backup to {file}.")


def restore(file: File) -> None:
    """Fill an empty or new database, of either kind, from a backup."""
    from cdlcca_store import Store
    from cdlcca_store.backup import restore

    with Store() as store, progress() as advance:
        restore(store, file, advance)
    say(f"Restored {file}. A backup holds no keys: `cdlcca keys` prints this deployment's.")


def find_damage(folder: Path) -> str | None:
    """Returns why the model in `folder` cannot be loaded, or None if it can."""
    from cdlcca_models import DamagedModelError, Model

    try:
        Model.load(folder)
    except DamagedModelError as error:
        return str(error)
    return None
