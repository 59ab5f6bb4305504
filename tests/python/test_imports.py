"""Those who want only the command or the client do not pay for the estimator."""

import subprocess
import sys

import pytest

HEAVY = {"numba", "numpy", "pandas", "sqlalchemy", "fastapi"}


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("from cdlcca import AsyncClient, Client", HEAVY),
        ("import cdlcca.main", HEAVY | {"httpx", "pydantic"}),
    ],
)
def test_an_import_loads_only_what_it_needs(statement, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"])
    assert not unwanted & set(loaded.decode().split())
