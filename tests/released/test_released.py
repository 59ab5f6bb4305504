"""What each release stored opens whole, with the ratings and the answers that `write.py` recorded."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import psycopg
import pytest
from typer.testing import CliRunner

from cdlcca import CDLCCA
from cdlcca.main import app
from cdlcca_store import Settings
from tests.support.threaded import serving_here

KEY = "a-key-for-the-released-stores"


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda p: p.name)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=["SQLite home", "PostgreSQL dump", "backup into SQLite", "backup into PostgreSQL"])
def upgraded(request, release, tmp_path, monkeypatch):
    """Points the environment at a store that the release wrote."""
    monkeypatch.setenv("CDLCCA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CDLCCA_ADMIN_KEY", KEY)
    if "PostgreSQL" in request.param:
        url = request.getfixturevalue("postgres_url")
        monkeypatch.setenv("CDLCCA_DATABASE_URL", url)
    if request.param == "SQLite home":
        shutil.copytree(release / "home", tmp_path / "home")
    elif request.param == "PostgreSQL dump":
        shutil.copytree(release / "home" / "models", tmp_path / "home" / "models")
        with psycopg.connect(url) as connection:
            connection.execute((release / "postgres.sql").read_bytes())
    else:
        run("restore", release / "backup")


@pytest.fixture
def postgres_url(postgres):
    with postgres.empty_database() as url:
        yield url


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


def assert_holds(found, recorded, where):
    """Later code may add fields, and may round differently."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            assert_holds(found[name], value, f"{where}.{name}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for place, value in enumerate(recorded):
            assert_holds(found[place], value, f"{where}[{place}]")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-4, abs=1e-6), where
    else:
        assert found == recorded, where


def test_a_store_keeps_its_ratings_answers_and_deletions(upgraded, release, tmp_path):
    for recorded in release.glob("*.csv"):
        run("export", recorded.stem, "--out", tmp_path / recorded.name)
        before, after = (
            pd.read_csv(file).sort_values(["user", "item"], ignore_index=True)
            for file in (recorded, tmp_path / recorded.name)
        )
        pd.testing.assert_frame_equal(after[before.columns], before)

    with serving_here(Settings.from_environment()) as api:
        for call in json.loads((release / "answers.json").read_text()):
            method, path = call["route"].split()
            reply = api.request(method, path, **{"json" if method == "POST" else "params": call["fields"]})
            assert reply.status_code == 200, reply.text
            assert_holds(reply.json(), call["answer"], f"{call['route']} {call['fields']}")

        old = {"domain": "book", "item": "book-3", "rating": 2, "timestamp": "2024-03-05T10:00:00.25Z"}
        api.post("/ratings", json={"ratings": [old | {"user": user} for user in ("dated", "gone", "new")]})
        for user, is_kept in (("dated", False), ("gone", False), ("new", True)):
            ratings = api.get("/ratings", params={"user": user}).json()["ratings"]
            assert ("book-3" in [row["item"] for row in ratings]) == is_kept, user


def test_a_saved_estimator_keeps_its_scores(release, tmp_path):
    model = CDLCCA.load(release / "estimator")
    model.save(tmp_path / "again")
    for loaded in (model, CDLCCA.load(tmp_path / "again")):
        for call in json.loads((release / "estimates.json").read_text()):
            frame = getattr(loaded, call["method"])(*call["arguments"], **call["options"])
            assert_holds(frame.to_dict("list"), call["answer"], str(call["arguments"]))
