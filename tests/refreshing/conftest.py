import pytest

from cdlcca_store import Settings, Store
from cdlcca_store.backup import back_up
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support.dated import Shop, fill


@pytest.fixture(scope="session")
def dated_backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dated")
    with Store(Settings(home=folder / "home")) as store:
        fill(store)
        train(store, TrainingRequest(("music",)))
        back_up(store, folder / "backup", lambda *_: None)
    return folder / "backup"


@pytest.fixture
def shop(embedded, dated_backup):
    """A dated store on SQLite with a model of music, which has had no refresh."""
    return Shop.restored(embedded, dated_backup)


@pytest.fixture
def either_shop(store, dated_backup):
    """The same, on each database."""
    return Shop.restored(store, dated_backup)
