import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from cdlcca_store import ConflictError, Rating, Settings, Store, UnavailableError
from cdlcca_store.database import schema
from cdlcca_store.database.migrate import upgrade
from tests.support.command import Command
from tests.support.servers import free_port


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    with store.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == str(schema.VERSION)


def test_a_new_sqlite_store_is_what_the_migrations_would_make(embedded):
    def described(connection):
        ask, found = connection.exec_driver_sql, {}
        for kind, name, sql in ask("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL").all():
            if kind == "index":
                found[name] = sql
                continue
            found[name] = [
                [word in sql for word in ("AUTOINCREMENT", "WITHOUT ROWID", "UNIQUE")],
                {row[1:] for row in ask(f"PRAGMA table_info({name})")},
                {row[1:] for row in ask(f"PRAGMA foreign_key_list({name})")},
                ask(f"SELECT * FROM {name}").all(),
            ]
        return found

    engine = create_engine("sqlite://")
    with engine.begin() as migrated, embedded.database.read() as created:
        upgrade(migrated)
        assert described(created) == described(migrated)
    engine.dispose()


def test_processes_that_start_together_agree_on_one_schema_and_one_key(settings, tmp_path):
    command = Command(tmp_path, database_url=settings.database_url)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: command("keys").stdout, range(3)))) == 1


def test_a_newer_schema_is_refused(store):
    with store.database.write() as connection:
        connection.exec_driver_sql("UPDATE schema_version SET version_num = '99'")
    with pytest.raises(ConflictError, match="upgrade cdlcca"):
        Store(store.settings)


def test_a_new_store_imports_nothing_heavy(cdlcca):
    script = "import sys, cdlcca_store; cdlcca_store.Store(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], env=cdlcca.env, text=True).split()
    assert not {"alembic", "psycopg", "pyarrow", "sqlalchemy.dialects.postgresql"} & set(modules)


def test_the_home_is_private(embedded):
    embedded.keys()
    home = embedded.settings.home
    assert {path.stat().st_mode & 0o077 for path in [home, *home.iterdir()]} == {0}


def test_keys_that_are_set_replace_the_kept_ones(embedded):
    kept = embedded.keys()
    with Store(Settings(home=embedded.settings.home, api_key="old-key, new-key,")) as other:
        assert (other.keys().api, other.keys().admin) == (("old-key", "new-key"), kept.admin)


def test_the_store_outlives_a_restart_of_postgres(postgres):
    with postgres.empty_database() as url, Store(Settings(database_url=url)) as store:
        store.domains.put("book", None)
        store.ratings.write([Rating("ann", "book", "a")])
        tokens = store.ratings.tokens_of(["ann"])["ann"]
        postgres.stop()
        try:
            with pytest.raises(UnavailableError):
                store.ratings.tokens_of(["ann"])["ann"]
            with pytest.raises(UnavailableError):
                store.ratings.write([Rating("ann", "book", "b")])
        finally:
            postgres.start()
        assert store.ratings.tokens_of(["ann"])["ann"] == tokens
        assert store.ratings.write([Rating("ann", "book", "b")]).stored == 1


def test_a_database_that_is_away_gets_a_message_without_its_password(tmp_path):
    url = f"postgresql://ann:hunter2@127.0.0.1:{free_port()}/ratings"
    message = Command(tmp_path, database_url=url).refusal("keys")
    assert "not available" in message
    assert "hunter2" not in message
