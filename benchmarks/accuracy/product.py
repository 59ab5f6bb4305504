"""cdlcca with its default settings, through its command: trained once for a run, and refreshed after that."""

import io
import os
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from cdlcca.main import app


def lists_of_each(run):
    """For each test of a `run`, a frame of user, rank and item."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, CDLCCA_HOME=folder):
        file = Path(folder, "rows.parquet")
        for test in run:
            for domain in ("source", "target"):
                getattr(test, domain).to_parquet(file, index=False)
                _cdlcca("import", domain, file)
            if test is run[0]:
                _cdlcca("train", "--target", "target")
            elif "timestamp" in test.target:
                _cdlcca("refresh")
            _cdlcca("recommend", "--target", "target", "--all", "--out", file)
            yield pd.read_parquet(file, columns=["user", "rank", "item"]).astype({"user": str, "item": str})


def _cdlcca(*words):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(list(map(str, words)), standalone_mode=False)
