"""When kernels are loaded."""

import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest

from cdlcca_models.kernels import compiled
from cdlcca_store import Settings
from tests.support.service import ADMIN_KEY
from tests.support.threaded import serving_here


@pytest.fixture
def add_one(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_kernels", [])
    (tmp_path / "one.py").write_text("def one(x: int) -> int:\n    return x + 1\n")
    return compiled.kernel(runpy.run_path(str(tmp_path / "one.py"), run_name=__name__)["one"])


def test_a_kernel_is_compiled_once_at_its_first_call(add_one, tmp_path):
    assert not list(tmp_path.rglob("*.nbc"))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_one, range(4))) == [1, 2, 3, 4]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_a_worker_loads_every_kernel_before_it_answers(add_one, tmp_path):
    with serving_here(Settings(home=tmp_path / "home", admin_key=ADMIN_KEY)):
        assert list(tmp_path.rglob("*.nbc"))
