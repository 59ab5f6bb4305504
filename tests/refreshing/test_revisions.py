"""Which models have revisions, what their files hold, and what a kill or damage does to them."""

import itertools
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from cdlcca_inference.loading import LoadedModel
from cdlcca_store import ConflictError, Settings, Store, user_digest
from cdlcca_store.backup import back_up
from cdlcca_store.domains import IMPORT_LOCK
from cdlcca_store.model_files import ModelFolder
from cdlcca_store.registry import FILES_LOCK
from cdlcca_trainer.refreshing import windows
from cdlcca_trainer.refreshing.refresher import Refresher
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support.dated import Shop


def raters_kept(shop):
    root = shop.store.registry.files
    return {
        rater
        for name in shop.folders()
        if name.startswith("window")
        for rater in windows.unpack(root.get(name)).raters.tolist()
    }


def test_models_are_refreshed_while_they_are_in_use_and_keep_nothing_after(shop):
    registry, old = shop.store.registry, shop.record.name
    registry.activate(old, pin=True)
    (new,) = (each.model for each in train(shop.store, TrainingRequest(("music",))))
    assert shop.folders() == set()
    shop.hit()
    assert [each.record.name for each in shop.refresh()] == [old]
    assert "hit" in shop.top()

    registry.activate(new)
    assert shop.folders() == set()
    assert "hit" not in shop.top(model=old)
    shop.store.experiments.start("music", old, 0.5)
    shop.refresh()
    assert shop.top()[0] == shop.top(model=old)[0] == "hit"
    shop.store.experiments.end("music")
    shop.refresh()
    assert shop.folders() == shop.record.state.folders
    assert shop.served(old).revision == 0

    registry.activate(old)
    shop.refresh()
    assert (shop.top()[0], shop.served().revision) == ("hit", 3)
    shop.assert_fresh()
    shop.store.domains.delete("music")
    registry.prune()
    assert shop.folders() == set()


def test_no_file_names_a_user_and_a_deleted_one_leaves_at_the_next_refresh(shop):
    user = "ann@example.com"
    shop.rate([user], "music-1")
    shop.refresh()
    state = shop.record.state
    (rater,) = windows.raters_of([user_digest(user)], state.salt).tolist()
    assert rater in raters_kept(shop)
    for path in shop.store.registry.files.root.glob("*/*"):
        held = path.read_bytes()
        for word in (user, user_digest(user), state.salt):
            assert word.encode() not in held
    shop.store.ratings.delete_user(user)
    shop.refresh()
    assert rater not in raters_kept(shop)


def test_a_backup_holds_no_revision_and_its_model_is_caught_up(shop, tmp_path):
    shop.hit()
    shop.refresh()
    back_up(shop.store, tmp_path / "backup", lambda *_: None)
    with zipfile.ZipFile(tmp_path / "backup") as archive:
        assert {name.split("/")[1] for name in archive.namelist() if "/" in name} == {shop.record.name}
        assert not [name for name in archive.namelist() if "refresh" in name]
    with Store(Settings(home=tmp_path / "restored")) as store:
        restored = Shop.restored(store, tmp_path / "backup")
        restored.refresh()
        assert (restored.top(), restored.served().revision) == (shop.top(), 2)


class Killed(BaseException):
    """Nothing in a refresh handles it, and nothing can be written after it."""


@pytest.fixture
def left(either_shop, monkeypatch):
    """Holds how many more steps that leave a trace may be taken before the kill."""
    shop, left = either_shop, [float("inf")]

    def step():
        left[0] -= 1
        if left[0] < 0:
            raise Killed

    @contextmanager
    def write(*locks, write=shop.store.database.write):
        step()
        with write(*locks) as connection:
            yield connection
            step()

    def add(self, name, writer, add=ModelFolder.add):
        if left[0] < 1:  # a killed writer cannot remove its draft
            (self.made() / f".{name}.draft").mkdir()
        step()
        add(self, name, writer)

    def put(self, name, data, put=ModelFolder.put):
        put(self, name, data if left[0] >= 1 else data[:99])
        step()

    def remove(self, name, remove=ModelFolder.remove):
        step()
        remove(self, name)

    monkeypatch.setattr(shop.store.database, "write", write)
    for method in (add, put, remove):
        monkeypatch.setattr(ModelFolder, method.__name__, method)
    return left


def test_a_kill_at_each_step_leaves_a_whole_revision_and_no_files_behind(either_shop, left):
    shop = either_shop
    shop.hit()
    shop.refresh()
    for steps in itertools.count():
        shop.hit(item := f"hit {steps}", count=30)
        revision, left[0] = shop.served().revision, steps
        try:
            Refresher(shop.store).run()
            break
        except Killed:
            pass
        finally:
            left[0] = float("inf")
        started_anew = Shop(shop.store)
        assert started_anew.reader.snapshot.lags == {}
        assert started_anew.served().revision - revision == (item in started_anew.top(k=1000))
        shop.refresh()
        assert (shop.served().revision, shop.folders()) == (revision + 1, shop.record.state.folders)
    assert steps >= 12
    shop.assert_fresh()


def test_refreshes_take_turns_and_wait_for_no_backup_or_import(either_shop):
    shop, database = either_shop, either_shop.store.database
    shop.hit()
    with database.hold(FILES_LOCK), database.hold(IMPORT_LOCK), ThreadPoolExecutor(3) as pool:
        outcomes = [outcome for each in pool.map(lambda _: shop.refresh(), range(3)) for outcome in each]
    assert sorted(each.changed for each in outcomes) == [False, False, True]


def test_a_refresh_that_lost_its_lock_cannot_overwrite_a_later_one(either_shop):
    shop, stale = either_shop, either_shop.record
    shop.hit()
    shop.refresh()
    with pytest.raises(ConflictError, match="came first"):
        shop.store.registry.refreshes.commit(stale.name, stale.state, replace(stale.state, revision=9))


def test_a_reader_whose_revision_has_just_been_replaced_takes_the_next(shop):
    shop.hit()
    shop.refresh()
    stale = shop.record
    shop.hit("another")
    shop.refresh()
    loaded = LoadedModel(shop.store, stale)
    assert (loaded.state.revision, loaded.trouble, shop.record.state.damaged) == (2, None, False)


@pytest.mark.parametrize("kind", ["live", "window"])
@pytest.mark.parametrize("harm", ["flipped", "lost"])
def test_damaged_files_stop_no_answer_and_are_replaced(shop, kind, harm):
    shop.hit()
    shop.refresh()
    path = max(shop.store.registry.files.root.glob(f"{kind}_*/*"), key=lambda each: each.stat().st_size)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data) if harm == "flipped" else path.unlink()
    assert len(shop.top()) == 5
    assert bool(shop.reader.snapshot.lags) == (kind == "live")
    if kind == "window":
        shop.hit("another")
    shop.refresh()
    assert ("hit" in shop.top(), shop.reader.snapshot.lags) == (True, {})
    shop.assert_fresh()


def test_a_failure_is_recorded_and_the_last_revision_goes_on(shop, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    shop.hit()
    shop.refresh()
    shop.hit("another")
    with monkeypatch.context() as patch:
        patch.setattr(ModelFolder, "add", full)
        (outcome,) = Refresher(shop.store).run()
    assert "No space" in outcome.failure.error == shop.record.state.error
    assert (shop.served().revision, shop.top()[0]) == (1, "hit")
    shop.refresh()
    assert (shop.served().revision, shop.record.state.error) == (2, None)
