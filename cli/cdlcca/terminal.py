"""What people see: results on standard output, messages and progress on standard error.

Ids, names and paths come from users, so nothing here is read as Rich markup.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    """Prints a `message` to standard error, with any control characters spelt out."""
    print(_harmless(message), file=sys.stderr, flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints the `header` and the `rows` to standard output in aligned columns.

    They are never wrapped or cut, so that `grep` and `awk` work on them.
    """
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def shown_time(microseconds: int | None) -> str | None:
    """Returns a time as the store keeps it, in UTC and to the second. None stays None."""
    from cdlcca_store.times import to_datetime

    return None if microseconds is None else f"{to_datetime(microseconds):%Y-%m-%dT%H:%M:%SZ}"


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes the current stage and the fraction of it done. Silent off a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True, markup=False, highlight=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)

        def advance(stage: str, fraction: float) -> None:
            # Short of the end, because Rich stops the clock of a finished task.
            bar.update(task, description=_harmless(stage), completed=min(fraction, 0.999), total=1)

        yield advance


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:,}" if type(value) is int else _harmless(str(value))


def _harmless(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
