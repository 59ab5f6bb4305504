"""A generated key that was replaced never comes back."""

import pytest
from typer.testing import CliRunner

from cdlcca.main import app
from cdlcca_store import ConflictError, Settings
from cdlcca_store.keys import keys_for_serving, load_keys


@pytest.fixture
def printed(store, monkeypatch):
    monkeypatch.setenv("CDLCCA_HOME", str(store.settings.home))
    monkeypatch.setenv("CDLCCA_DATABASE_URL", store.settings.database_url or "")

    def printed(*words, **environment):
        done = CliRunner().invoke(app, ["keys", *words], env=environment, catch_exceptions=False)
        return [line.partition("=")[2] for line in done.stdout.split()]

    return printed


def start_serving(store, **keys):
    """The settings that a server's workers would get."""
    return keys_for_serving(store.database, Settings(**keys))


def test_only_a_server_retires_a_key_and_it_stays_retired(store, printed):
    old, admin = printed()
    assert printed(CDLCCA_API_KEY="stray") == ["stray", admin]
    start_serving(store, api_key=f"{old},next")
    running = start_serving(store)
    assert printed() == [old, admin]

    start_serving(store, api_key="next")
    with pytest.raises(ConflictError, match="CDLCCA_API_KEY is not set"):
        start_serving(store)
    assert load_keys(store.database, running).api == (old,)  # so a worker that dies can be replaced

    issued, same_admin = printed()
    assert (issued in (old, ""), same_admin) == (False, admin)
    assert load_keys(store.database, start_serving(store)).api == (issued,)


def test_a_new_key_replaces_the_generated_one_of_its_role(store, printed):
    api, old = printed()
    same_api, new = printed("--new", "admin")
    assert (same_api, new != old, store.keys().admin) == (api, True, (new,))
    with pytest.raises(ConflictError, match="CDLCCA_ADMIN_KEY is set"):
        printed("--new", "admin", CDLCCA_ADMIN_KEY="mine")
