"""`cdlcca evaluate`."""

import tempfile
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cdlcca.commands.train import Repeatable, named_values
from cdlcca.terminal import progress, say, show_table

_HEADER = "pair", "algorithm", "RMSE", "MAE", "NDCG@10", "recall", "catalogue", "cold RMSE", "cold NDCG@10"


def evaluate(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the report and the results.")],
    source: Annotated[
        Repeatable, typer.Option(metavar="DOMAIN", help="Only pairs from this domain. Repeatable.")
    ] = None,
    target: Annotated[
        Repeatable, typer.Option(metavar="DOMAIN", help="Only pairs to this domain. Repeatable.")
    ] = None,
    split: Annotated[
        Literal["users", "time"] | None,
        typer.Option(help="Hold out users, as the paper does, or the latest ratings. By default, both."),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=20, metavar="N", help="Each user is tested in one.")] = 5,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N")] = 0,
    settings: Annotated[
        Repeatable,
        typer.Option("--set", metavar="NAME=VALUE", help="Fix one of CD-LCCA's settings. Repeatable."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, max=256, metavar="N", help="Fits at a time. By default one a core, up to --folds."
        ),
    ] = None,
) -> None:
    """Run the paper's experiment: which source helps which target, for whom, and by how much."""
    _check_extra()

    from cdlcca_store import InvalidError, Store
    from cdlcca_trainer.evaluation import experiment, output
    from cdlcca_trainer.evaluation.page.sentences import conclusion, on_timeline
    from cdlcca_trainer.evaluation.protocol import EvaluationProtocol
    from cdlcca_trainer.request import checked_settings

    protocol = EvaluationProtocol(folds, seed, checked_settings(named_values(settings)), split)
    try:  # now, and not after the long work
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InvalidError(f"--out needs a folder that can be written, which {out} is not.") from error
    with Store() as store, progress() as advance:
        evaluation = experiment.evaluate(store, source or (), target or (), protocol, advance, jobs)
        advance("Writing the report", 1)
        results = output.write(evaluation, out)

    tables = {
        "Users had a fifth of their ratings in the target known, and in the cold columns none.": [
            pair for pair in results["pairs"] if pair["split"] == "users"
        ],
        "Judged on the latest ratings. Users in the cold columns had none in the target before.": list(
            filter(None, map(on_timeline, results["pairs"]))
        ),
    }
    for caption, pairs in tables.items():
        if pairs:
            say(caption)
            show_table(_HEADER, [row for pair in pairs for row in _rows(pair)])
            print()
    for pair in results["pairs"]:
        print(f"{pair['source']} → {pair['target']}: {pair['verdict']}. {conclusion(pair)}")
    for pair in results["skipped"]:
        say("Left out {source} → {target}: its {shared_users} shared users are too few.".format(**pair))
    say(f"Wrote {out / 'report.html'}, and beside it results.json and errors.parquet, which has user ids.")


def _check_extra() -> None:
    from cdlcca_store import InvalidError

    if missing := [name for name in ("cornac", "jinja2", "matplotlib", "scipy") if not find_spec(name)]:
        advice = f"Evaluation needs {', '.join(missing)}: install cdlcca[evaluate]."
        if missing == ["cornac"]:
            advice += " Where Cornac has no wheel, get a C++ compiler and run `pip install cornac`."
        raise InvalidError(advice)


def _rows(pair: dict[str, Any]) -> Iterator[Sequence[object]]:
    def cell(figure: dict[str, float] | None) -> str | None:
        return f"{figure['mean']:.4f} ±{figure['high'] - figure['mean']:.4f}" if figure else None

    for name, warm in pair["algorithms"].items():
        cold = pair["cold"]["algorithms"][name]
        yield (
            f"{pair['source']}→{pair['target']}",
            name,
            *(cell(warm[measure]) for measure in ("rmse", "mae", "ndcg")),
            warm["recall"] and f"{warm['recall']['mean']:.4f}",
            f"{warm['coverage']['mean']:.1%}",
            *(cell(cold[measure]) for measure in ("rmse", "ndcg")),
        )
