"""Those who want only the command or the client do not pay for the estimator, nor anyone for SciPy."""

import subprocess
import sys

import pytest

HEAVY = {"numba", "numpy", "pandas", "sqlalchemy", "fastapi"}


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("from cdlcca import AsyncClient, Client", HEAVY),
        ("import cdlcca.main", HEAVY | {"httpx", "pydantic"}),
        ("import cdlcca_trainer.training", {"joblib", "pandas", "pyarrow", "scipy.linalg"}),
        ("import cdlcca.estimator", {"joblib", "scipy.linalg", "scipy.sparse"}),
    ],
)
def test_an_import_loads_only_what_it_needs(statement, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"])
    assert not unwanted & set(loaded.decode().split())


def test_an_empty_store_is_reported_before_anything_compiles(cdlcca, tmp_path):
    cdlcca.env["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")
    assert "no ratings to train on" in cdlcca.refusal("train")
    assert not list(tmp_path.rglob("*.nbc"))


def test_the_command_keeps_its_libraries_from_importing_others(cdlcca, tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item\nann,a\n")
    cdlcca.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = cdlcca("import", "book", "ratings.csv").stderr
    assert "pyarrow.lib" in imported
    assert "pandas.core" not in imported
