import json
import runpy
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cdlcca_models import DamagedModelError, Model, Rows
from cdlcca_models.format import files
from cdlcca_models.format.layout import read_live, write_live, write_model
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.terms import TERMS
from cdlcca_models.terms.term import Share, Term


@pytest.fixture
def folder(model, tmp_path):
    write_model(model, tmp_path, {"settings": {"seed": 0}})
    return tmp_path


def test_a_loaded_model_answers_the_same_from_mapped_files(model, domains, folder):
    loaded = Model.load(folder)
    ratings = {name: each.rows_of(np.arange(20)) for name, each in domains.items()}
    users, again = model.encode(ratings, 20), loaded.encode(ratings, 20)
    items = model.top(users, 30)[0]
    assert_array_equal(loaded.top(again, 30), model.top(users, 30))
    assert_array_equal(loaded.ratings(again, items), model.ratings(users, items))
    assert (loaded.name, loaded.domains) == (model.name, model.domains)
    assert isinstance(loaded.ranker.index.decoder.base, np.memmap)
    assert {path.suffix for path in folder.iterdir()} == {".npy", ".json"}


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("harm", [flip_a_bit, lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_harm_to_any_file_is_noticed(folder, harm):
    for path in list(folder.iterdir()):
        whole = path.read_bytes()
        harm(path)
        with pytest.raises(DamagedModelError):
            Model.load(folder)
        path.write_bytes(whole)


def test_a_newer_format_is_refused_by_name(folder):
    manifest = json.loads((folder / files.MANIFEST).read_text())
    (folder / files.MANIFEST).write_text(json.dumps(manifest | {"format": files.FORMAT + 1}))
    with pytest.raises(DamagedModelError, match="newer release"):
        Model.load(folder)


def test_a_pickle_is_never_opened_even_with_the_right_checksums(folder):
    manifest = files.read_manifest(folder)
    name = manifest["model"]["ranker"]["index"]["decoder"]
    np.save(folder / name, np.array([print], object), allow_pickle=True)
    manifest["files"][name] = files._checksum(folder / name)
    (folder / files.MANIFEST).write_text(json.dumps(manifest | {"checksum": files._seal(manifest)}))
    with pytest.raises(DamagedModelError, match="does not describe a model"):
        Model.load(folder)


@pytest.mark.parametrize(("version", "part"), [(1, ""), (2, ""), (2, "live")])
def test_a_model_in_an_earlier_format_still_gives_its_answers(tmp_path, version, part):
    """Each archive was written once, from synthetic ratings. Leave them, and add one for a new format."""
    with zipfile.ZipFile(Path(__file__).with_name(f"format-{version}.zip")) as archive:
        archive.extractall(tmp_path)
    model, expected = Model.load(tmp_path), files.read_manifest(tmp_path / part)["answers"]
    model = read_live(model, tmp_path / part) if part else model
    rated = Rows.single(np.array([1, 9], np.int32), np.array([5, 3], np.float32))
    user = model.encode({"book": rated, "music": rated})
    items, scores = model.top(user, 5)
    assert items[0].tolist() == expected["items"]
    assert scores[0] == pytest.approx(expected["scores"], rel=1e-5)
    assert model.ratings(user, items)[0] == pytest.approx(expected["ratings"], rel=1e-5)


@dataclass(frozen=True)
class Boost(Term):
    kind, live = "boost", True

    def encode(self, users):
        return np.ones((len(users), 1), np.float32)

    def explain(self, user, row):
        return Share(float(row[0]), {})


def test_live_terms_are_written_apart_and_may_add_items(
    model, domains, folder, tmp_path_factory, monkeypatch
):
    monkeypatch.setattr("cdlcca_models.format.layout.TERMS", [*TERMS, Boost])
    boosted = model.with_terms([(Boost(), DenseDecoder(np.int32([5, 300]), np.float32([[2], [1]])))])
    write_live(boosted, live := tmp_path_factory.mktemp("live"), {})
    assert boosted.ranker.index is model.ranker.index
    assert sum(path.stat().st_size for path in live.glob("*.npy")) < model.ranker.index.decoder.nbytes / 10

    loaded, ratings = read_live(Model.load(folder), live), {"book": domains["book"].rows_of(np.arange(1))}
    items, scores = loaded.top(loaded.encode(ratings), 4)
    before = model.scores(model.encode(ratings), items)
    assert items[0, :2].tolist() == [5, 300]
    assert scores[0] == pytest.approx(np.nan_to_num(before[0]) + np.array([2, 1, 0, 0]))
    assert loaded.explain(ratings, 300).baseline == 1


def test_an_empty_file_in_the_kernels_cache_is_replaced(tmp_path):
    (tmp_path / "one.py").write_text("def one(x: int) -> int:\n    return x + 1\n")
    for pattern in ("none yet", "*.nbi", "*.nbc"):
        function = runpy.run_path(str(tmp_path / "one.py"), run_name=__name__)["one"]
        for path in tmp_path.rglob(pattern):
            path.write_bytes(b"")
        assert kernel(function)(1) == 2
        assert [path.stat().st_size > 0 for path in tmp_path.rglob("*.nb?")] == [True, True]
