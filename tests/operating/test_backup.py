import shutil
from zipfile import ZipFile

import pytest

from cdlcca.commands.backup import find_damage
from cdlcca_store import ConflictError, Rating, Scale, Settings
from cdlcca_store.backup import back_up, restore
from cdlcca_store.importing import import_columns
from cdlcca_store.keys import load_keys
from tests.support.items import listed
from tests.support.service import keyed, open_store
from tests.support.tastes import items


def contents(cdlcca):
    with open_store(cdlcca) as store:
        return {
            "domains": store.domains.sizes(),
            "ratings": [store.ratings.of_user(f"user{number}") for number in range(300)],
            "items": [listed(store, domain) for domain in store.domains.all().values()],
            "models": store.registry.all(),
            "answers": cdlcca("recommend", "--target", "music", "--all").stdout,
        }


def test_a_deployment_moves_to_postgres_and_back(deploy, postgres, tmp_path):
    original, item = deploy(tmp_path / "original"), items("music")[0]
    with open_store(original) as store:
        store.items.update([{"domain": "music", "item": item, "title": "Écho", "categories": ["a", '"b"']}])
        store.items.update([{"domain": "music", "item": "withdrawn", "hidden": True}])
        store.ratings.write([Rating("user1", "book", "dated", 4.1)])
        store.ratings.delete("user2", "music", item)
        store.ratings.delete_user("user3")
        store.registry.activate(store.registry.active()["music"].name, pin=True)
        deleted_domain = store.domains.put("wine", None)
        store.domains.delete("wine")
        secret = load_keys(store.database, Settings()).admin[0]
    original("backup", tmp_path / "first")
    assert (tmp_path / "first").stat().st_mode & 0o077 == 0
    assert secret.encode() not in (tmp_path / "first").read_bytes()

    with postgres.empty_database() as url:
        moved = keyed(original.folder, database_url=url)  # the same home, where the models are already
        moved("restore", tmp_path / "first")
        moved("backup", tmp_path / "second")
        back = keyed(tmp_path / "back")
        back("restore", tmp_path / "second")
        assert contents(original) == contents(moved) == contents(back)
        for copy in (moved, back):
            with open_store(copy) as store:
                old_export = {"user": ["user2", "user3"], "item": [item, item], "rating": [5, 5]}
                assert import_columns(store, "music", old_export, Scale(1, 5)).added == 0
                assert store.domains.put("wine", None).id > deleted_domain.id


def test_a_database_with_data_is_not_overwritten(deploy, trained_backup, tmp_path):
    assert "not empty" in deploy(tmp_path).refusal("restore", trained_backup)


def test_a_backup_run_in_the_wrong_folder_does_not_replace_a_good_one(tmp_path):
    (tmp_path / "nightly").write_text("last night's")
    assert "CDLCCA_HOME" in keyed(tmp_path).refusal("backup", "nightly")
    assert (tmp_path / "nightly").read_text() == "last night's"


@pytest.mark.parametrize("harm", ["cut short", "one bit", "another kind of file"])
def test_a_damaged_backup_restores_nothing(trained_backup, tmp_path, harm):
    whole = trained_backup.read_bytes()
    at = whole.rindex(b"NUMPY")
    damaged = {"cut short": whole[:at], "one bit": whole[:at] + b"O" + whole[at + 1 :]}.get(
        harm, b"user,item"
    )
    (tmp_path / "backup").write_bytes(damaged)
    cdlcca = keyed(tmp_path)
    assert "undamaged" in cdlcca.refusal("restore", "backup")
    with open_store(cdlcca) as store:
        assert store.domains.all() == {}


def test_a_restore_that_fails_half_way_can_be_run_again(trained_backup, tmp_path):
    (tmp_path / "models").write_text("a file in the way")
    cdlcca = keyed(tmp_path, models_url=tmp_path / "models")
    cdlcca.refusal("restore", trained_backup)
    (tmp_path / "models").unlink()
    cdlcca("restore", trained_backup)
    assert len(cdlcca.rows("recommend", "--target", "music", "--user", "user0")) == 10


def test_a_backup_replaces_an_older_backup_and_no_other_file(deploy, tmp_path):
    cdlcca = deploy(tmp_path)
    (tmp_path / "ratings.csv").write_text("user,item\nann,a\n")
    assert "not a backup" in cdlcca.refusal("backup", "ratings.csv")
    assert (tmp_path / "ratings.csv").read_text() == "user,item\nann,a\n"
    cdlcca("backup", "nightly")
    cdlcca("backup", "nightly")


def test_the_wrong_folder_is_named_and_harms_nothing(deploy, postgres, tmp_path):
    assert "empty" in keyed(tmp_path / "nowhere").refusal("backup", "dated")
    with postgres.empty_database() as url:
        right, wrong = (
            deploy(tmp_path / "right", database_url=url),
            keyed(tmp_path / "wrong", database_url=url),
        )
        assert "CDLCCA_MODELS_URL" in wrong.refusal("backup", "dated")
        assert "CDLCCA_MODELS_URL" in wrong.refusal("recommend", "--target", "music", "--user", "user0")
        with open_store(right) as store:
            assert not any(model.damage for model in store.registry.all())


@pytest.mark.parametrize(
    "harm", [lambda file: file.write_bytes(b"XXXX"), lambda file: shutil.rmtree(file.parent)]
)
def test_a_backup_without_a_whole_active_model_replaces_no_good_one(trained_backup, embedded, tmp_path, harm):
    restore(embedded, trained_backup, lambda *_: None)
    nightly = shutil.copy(trained_backup, tmp_path / "nightly")
    model = embedded.registry.active()["music"].name
    harm(next(embedded.registry.folder(model).glob("*.npy")))
    with pytest.raises(
        ConflictError, match=f"nightly.incomplete has the ratings but not the active model {model}"
    ):
        back_up(embedded, nightly, lambda *_: None, find_damage)
    assert nightly.read_bytes() == trained_backup.read_bytes()
    with ZipFile(tmp_path / "nightly.incomplete") as archive:
        assert "ratings.arrows" in archive.namelist()
        assert not [name for name in archive.namelist() if model in name]
