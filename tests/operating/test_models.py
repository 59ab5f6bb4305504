"""Versions of a model: rolling back, pinning, pruning, and what happens when one is damaged."""

import shutil

import pytest

from tests.support.servers import wait_for
from tests.support.service import keyed, open_store, serving


@pytest.fixture(scope="module")
def trained_twice(deploy, tmp_path_factory):
    cdlcca = deploy(tmp_path_factory.mktemp("twice"))
    with open_store(cdlcca) as store:
        store.ratings.delete_user("user3")  # so that the two models differ
    cdlcca("train", "--target", "music")
    return cdlcca.folder / "home"


@pytest.fixture
def cdlcca(trained_twice, tmp_path):
    """Music has two models, `cdlcca.old` and the active `cdlcca.new`."""
    shutil.copytree(trained_twice, tmp_path / "home")
    cdlcca = keyed(tmp_path)
    with open_store(cdlcca) as store:
        cdlcca.new, cdlcca.old = (model.name for model in store.registry.all() if model.target == "music")
    return cdlcca


def damage(cdlcca, model):
    """Changes one byte of the largest array in place. Doing it again mends it."""
    path = max((cdlcca.folder / "home/models" / model).glob("*.npy"), key=lambda path: path.stat().st_size)
    with path.open("r+b") as file:
        last = file.read()[-1]
        file.seek(-1, 2)
        file.write(bytes([last ^ 1]))


def versions(api):
    return {each["model"]: each for each in api("GET /admin/models")["models"] if each["target"] == "music"}


def test_rolling_back_pinning_and_pruning(cdlcca):
    with serving(cdlcca) as api:
        assert list(versions(api)) == [cdlcca.new, cdlcca.old]
        newer = api("GET /recommend", user="user0", target="music")
        assert api(f"POST /admin/models/{cdlcca.old}/activate", {"pin": True})["pinned"]
        older = api("GET /recommend", user="user0", target="music")
        assert (older["model"], older["items"] == newer["items"]) == (cdlcca.old, False)

        (newest,) = api.retrain(target="music")["models"]
        assert [(name, each["active"]) for name, each in versions(api).items()] == [
            (newest, False),
            (cdlcca.new, False),
            (cdlcca.old, True),
        ]
        assert "active,pinned" in cdlcca("models", "list").stdout

        cdlcca("models", "activate", cdlcca.new)
        wait_for(lambda: api("GET /recommend", user="user0", target="music") == newer)
        assert api("POST /admin/models/prune", {"keep": 1}) == {"removed": []}
        api(f"POST /admin/models/{newest}/activate")
        assert cdlcca.old in cdlcca("models", "prune", "--keep", 1).stderr
        assert list(versions(api)) == [newest, cdlcca.new]
        assert not (cdlcca.folder / "home/models" / cdlcca.old).exists()


def test_a_damaged_model_cannot_be_activated(cdlcca):
    damage(cdlcca, cdlcca.old)
    assert "checksum" in cdlcca.refusal("models", "activate", cdlcca.old)
    with serving(cdlcca, "--no-trainer") as api:
        assert "checksum" in api.refusal(409, f"POST /admin/models/{cdlcca.old}/activate")
        assert "checksum" in versions(api)[cdlcca.old]["error"]
        assert api.model() == cdlcca.new


def test_the_last_good_model_stands_in_for_a_damaged_one_until_it_is_mended(cdlcca):
    damage(cdlcca, cdlcca.new)
    assert "last good model" in cdlcca("recommend", "--target", "music", "--user", "user0").stderr
    with serving(cdlcca, "--no-trainer") as api:
        assert (api.model(), api("GET /readyz")) == (cdlcca.old, {"status": "ok"})
        assert "checksum" in versions(api)[cdlcca.new]["error"]
        assert "checksum" in api.process.events("model is damaged")[0]["reason"]
        assert api.metric("cdlcca_model_damaged") == 1

        damage(cdlcca, cdlcca.old)  # under the running service, which has it mapped
        wait_for(lambda: api.get("/readyz").is_error)
        assert cdlcca.new in api.refusal(503, "GET /readyz")
        api.refusal(503, "GET /recommend", user="user0", target="music")
        assert len(api.top("user0", "book")) == 10

        damage(cdlcca, cdlcca.new)
        wait_for(lambda: api.get("/readyz").is_success, 60)
        assert (api.model(), versions(api)[cdlcca.new]["error"]) == (cdlcca.new, None)


def test_a_model_that_was_never_active_does_not_stand_in(cdlcca):
    with open_store(cdlcca) as store:
        book = store.registry.active()["book"].name
    cdlcca("train", "--target", "book", "--no-activate")
    shutil.rmtree(cdlcca.folder / "home/models" / book)
    assert book in cdlcca.refusal("recommend", "--target", "book", "--all")
