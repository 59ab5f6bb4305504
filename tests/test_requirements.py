"""The pins follow pyproject.toml, and a plain install says what an extra command needs."""

import re
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from typer.testing import CliRunner

from cdlcca.main import app
from cdlcca_store import InvalidError

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(name):
    return dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / name).read_text(), re.M))


def test_the_lowest_pins_are_the_lower_bounds():
    lowest, extras = pins("requirements-lowest.txt"), PROJECT["optional-dependencies"]
    lines = PROJECT["dependencies"] + [line for name in extras.keys() - {"all"} for line in extras[name]]
    for needed in map(Requirement, lines):
        (bound,) = (each.version for each in needed.specifier if each.operator == ">=")
        assert Version(lowest.get(needed.name, "0")) == Version(bound), f"{needed}: run make lock"


def test_a_server_goes_without_what_only_evaluation_needs():
    names = {Requirement(line).name for line in PROJECT["optional-dependencies"]["evaluate"]} - {"jinja2"}
    assert names <= pins("requirements-dev.txt").keys() - pins("requirements.txt").keys()


@pytest.mark.parametrize("missing", ["cornac", "matplotlib", "scipy"])
def test_evaluate_says_what_to_install(missing, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(InvalidError, match=rf"needs {missing}: install cdlcca\[evaluate\]"):
        CliRunner().invoke(app, ["evaluate", "--out", str(tmp_path / "report")], catch_exceptions=False)
    assert not (tmp_path / "report").exists()
