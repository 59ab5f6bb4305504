"""SQLite's log, its locks, and a disk with no room."""

import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event

from cdlcca_store import Rating, Settings, Store, UnavailableError
from cdlcca_store.database.sqlite_locks import is_locked
from tests.support.servers import wait_for

SECRET = "someone-who-left"


@pytest.fixture
def store(embedded):
    embedded.domains.put("book", None)
    embedded.ratings.write([Rating(SECRET, "book", "a"), Rating("ann", "book", "a")])
    return embedded


def holds_the_secret(store):
    """Another process looks, because closing the file here would drop SQLite's locks on it."""
    return subprocess.run(["grep", "-rqs", SECRET, store.settings.home]).returncode == 0


def test_an_erasure_is_finished_when_another_programs_read_ends(store):
    with closing(sqlite3.connect(store.settings.home / "cdlcca.db", isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM ratings").fetchall()
        store.ratings.delete_user(SECRET)
        store.ratings.write([Rating("ann", "book", "b")])
        assert holds_the_secret(store)
        reader.execute("COMMIT")
        wait_for(lambda: not holds_the_secret(store))


@pytest.mark.parametrize("reader_stays", [True, False])
def test_the_reader_finishes_an_erasure_whose_own_process_has_gone(store, reader_stays):
    reader = Store(store.settings)
    with reader.database.read() as connection, Store(store.settings) as deleter:
        connection.exec_driver_sql("SELECT count(*) FROM ratings").all()
        deleter.ratings.delete_user(SECRET)
    if reader_stays:
        wait_for(lambda: not holds_the_secret(store))
    reader.close()
    assert not holds_the_secret(store)


def test_a_copy_without_a_log_gets_one(store, tmp_path):
    store.database.fetch("VACUUM INTO ?", [str(tmp_path / "copy.db")])
    with Store(Settings(database_url=f"sqlite:///{tmp_path}/copy.db")) as copy:
        assert len(copy.ratings.of_user("ann")) == 1
        assert (tmp_path / "copy.db-wal").exists()


def test_no_write_can_start_during_a_commit_or_a_checkpoint(store, monkeypatch):
    def note(statement):
        if statement.startswith(("COMMIT", "PRAGMA wal_checkpoint")):  # a commit may end in a checkpoint
            seen.add((statement[:6], is_locked(store.settings.home / "cdlcca.db.writers.lock")))

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(note)
        return connection

    seen, connect = set(), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", traced)
    with Store(store.settings) as other:
        seen.clear()
        with other.database.write() as connection:
            connection.exec_driver_sql("DELETE FROM ratings")
        other.database.scrub()
    assert seen == {("COMMIT", True), ("PRAGMA", True)}


def test_a_writer_that_never_pauses_starves_no_other(store):
    def write_on():
        while not stop.is_set():
            with store.database.write():
                writing.set()
                stop.wait(0.02)

    stop, writing = threading.Event(), threading.Event()
    with Store(store.settings) as other, ThreadPoolExecutor(1) as threads:
        threads.submit(write_on)
        try:
            assert writing.wait(30)
            for number in range(5):
                other.ratings.write([Rating("bob", "book", str(number))])
        finally:
            stop.set()
    assert len(store.ratings.of_user("bob")) == 5


def test_a_frozen_copy_is_not_locked_itself_and_outlives_a_sweep(store):
    with store.database.freeze() as moment:
        assert not is_locked(moment.path)
        Store(store.settings).close()
        assert moment.path.exists()
    assert list(store.settings.home.glob("*frozen*")) == []


def test_a_full_database_shows_until_a_write_succeeds(store):
    def leave_no_room(connection):
        connection.exec_driver_sql(f"PRAGMA max_page_count = {pages}")
        connection.rollback()

    many = [Rating(f"user{number}", "book", "a") for number in range(2000)]
    pages = 1
    event.listen(store.database.engine, "engine_connect", leave_no_room)
    assert store.database.ping() is None
    with pytest.raises(UnavailableError, match="full"):
        store.ratings.write(many)
    assert "full" in store.database.ping()
    assert len(store.ratings.of_user("ann")) == 1
    pages = 10**6
    store.ratings.write(many)
    assert store.database.ping() is None


def test_a_lock_file_that_cannot_be_opened_is_an_outage_and_no_bug(store):
    (lock := store.settings.home / "cdlcca.db.writers.lock").unlink()
    lock.mkdir()
    with pytest.raises(UnavailableError, match=r"writers\.lock"):
        store.ratings.write([Rating("ann", "book", "b")])


def test_the_estimator_is_imported_without_fcntl():
    script = "import sys; sys.modules['fcntl'] = None; from cdlcca import CDLCCA; CDLCCA()"
    subprocess.run([sys.executable, "-c", script], check=True)
