"""Writes an evaluation's three files."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from cdlcca_store.files.writing import replacing, write_table
from cdlcca_trainer.evaluation.experiment import Evaluation
from cdlcca_trainer.evaluation.page import render
from cdlcca_trainer.evaluation.results import Json, summarise

_USERS = pa.schema(
    [(name, pa.string()) for name in ("source", "target", "algorithm", "start", "user")]
    + [(name, pa.int32()) for name in ("fold", "source_ratings", "target_ratings", "test_ratings")]
    + [(name, pa.float32()) for name in ("rmse", "mae", "ndcg", "recall")]
)


def write(evaluation: Evaluation, folder: Path) -> Json:
    """Writes an `evaluation`'s results, errors and report into a `folder`, and returns the results."""
    results = summarise(evaluation)
    with replacing(folder / "results.json") as file:
        file.write(json.dumps(results, indent=1, allow_nan=False).encode() + b"\n")
    write_table(_USERS, _user_errors(evaluation), folder / "errors.parquet")
    with replacing(folder / "report.html") as file:
        file.write(render(results).encode())
    return results


def _user_errors(evaluation: Evaluation) -> Iterator[pa.RecordBatch]:
    ids = pa.array(evaluation.users)
    for pair in evaluation.pairs:
        for start, by_algorithm in pair.metrics.items():
            for name, metrics in by_algorithm.items():
                rows = metrics.assign(
                    source=pair.source.name,
                    target=pair.target.name,
                    algorithm=name,
                    start=start,
                    user=ids.take(metrics["user"].to_numpy()).to_pandas(),
                    target_ratings=metrics["target_ratings"] * (start == "warm"),
                    test_ratings=metrics["rated"],
                    rmse=np.sqrt(metrics["squared_error"] / metrics["rated"]),
                    mae=metrics["absolute_error"] / metrics["rated"],
                )
                yield from pa.Table.from_pandas(rows, _USERS).to_batches()
