"""The `cdlcca` command. Each command imports what is heavy when it runs, so that `--help` is instant."""

import signal
import sys
from typing import Annotated

import typer

from cdlcca.commands import (
    audience,
    backup,
    demo,
    domains,
    evaluate,
    events,
    experiments,
    export,
    imports,
    items,
    keys,
    models,
    recommend,
    refresh,
    serve,
    train,
)
from cdlcca.process import trim_overhead
from cdlcca.terminal import say

_INTERRUPTED = 128 + signal.SIGINT

app = typer.Typer(
    help="Recommend in one catalogue from what a person rated in another.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help is quicker, and leaves users' text in error messages alone
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(demo.demo)
app.command("import")(imports.import_ratings)
app.command()(events.import_events)
app.command()(items.import_items)
app.command()(export.export)
app.command()(items.export_items)
app.command()(items.delete_items)
app.command()(train.train)
app.command()(refresh.refresh)
app.command()(recommend.recommend)
app.command()(audience.audience)
app.command()(evaluate.evaluate)
app.command()(serve.serve)
app.command()(serve.worker)
app.add_typer(domains.app, name="domains")
app.add_typer(models.app, name="models")
app.add_typer(experiments.app, name="experiments")
app.command()(keys.keys)
app.command()(backup.backup)
app.command()(backup.restore)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cdlcca {version('cdlcca')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Runs the command. What the user can mend gets one message; only a bug gets a traceback."""
    trim_overhead()
    try:
        app(prog_name="cdlcca")  # Typer itself ends quietly on a broken pipe
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            say("Interrupted.")
        raise
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
        say(f"Error: {message}")
        sys.exit(1)


def _explain(error: Exception) -> str | None:
    if isinstance(error, MemoryError):
        return "The machine has run out of memory."
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."

    from cdlcca_store import StoreError

    return str(error) if isinstance(error, StoreError) else None
