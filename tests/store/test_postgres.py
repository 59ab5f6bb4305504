"""PostgreSQL as it is deployed: behind a pooler, with limits, with few privileges, or taking no writes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from cdlcca_store import ConflictError, InvalidError, Rating, Settings, Store, UnavailableError
from cdlcca_store.backup import back_up
from tests.support.pooler import pooled
from tests.support.servers import free_port
from tests.support.service import ADMIN_KEY
from tests.support.threaded import serving_here


@pytest.fixture
def url(postgres):
    with postgres.empty_database() as url:
        yield url


@contextmanager
def filled(url, **settings):
    with Store(Settings(database_url=url, **settings)) as store:
        store.domains.put("book", None)
        store.ratings.write([Rating("ann", "book", "a")])
        yield store


def set_for_new_sessions(url, **settings):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET default_transaction_read_only = off")
        known = {name for (name,) in connection.execute("SELECT name FROM pg_settings")}
        for name in settings.keys() & known:
            connection.execute(f"ALTER DATABASE {connection.info.dbname} SET {name} = {settings[name]}")


def test_everything_works_through_a_pooler_in_transaction_mode(postgres, url, tmp_path):
    def rate_and_read(number):
        store.ratings.write([Rating(f"user{number}", "book", f"item{number}")])
        return len(store.ratings.profiles(f"user{number}")), store.database.ping()

    with pooled(postgres, url) as pooler, filled(pooler) as store, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(rate_and_read, range(60))) == [(1, None)] * 60
        with store.database.freeze() as moment:
            store.ratings.delete_user("ann")
            with moment.read() as connection:
                assert connection.exec_driver_sql("SELECT count(*) FROM ratings").scalar() == 61
        back_up(store, tmp_path / "backup", lambda *_: None)


def test_statements_are_still_prepared_on_a_direct_connection(url):
    with filled(url) as store:
        for _ in range(10):
            ((prepared,),) = store.database.fetch("SELECT count(*) FROM pg_prepared_statements")
        assert prepared > 0


def test_the_servers_time_limits_end_no_job_and_drop_no_lock(url):
    def wait_for_the_locks():
        with database.hold("job", shared=True, on_wait=waiting.set):
            order.append("waiter")

    def wait_to_write():
        with database.write("models"):
            order.append("writer")

    Store(Settings(database_url=url)).close()
    limits = ["statement", "lock", "transaction", "idle_in_transaction_session"]
    set_for_new_sessions(url, **{f"{name}_timeout": 300 for name in limits})
    order, waiting = [], threading.Event()
    with filled(url) as store, ThreadPoolExecutor(2) as threads:
        database = store.database
        with database.hold("job"), database.write("models"), database.freeze() as moment:
            others = [threads.submit(wait_for_the_locks), threads.submit(wait_to_write)]
            assert waiting.wait(30)
            with moment.read() as connection:
                connection.exec_driver_sql("SELECT pg_sleep(0.5)")
            order.append("holder")
        assert [other.result() for other in others] == [None, None]
        assert order[0] == "holder"

        database.writes_keep_timeouts = True  # as for requests
        with pytest.raises(UnavailableError, match="timeout"), database.write() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(0.5)")


@pytest.mark.parametrize("privilege", ["CREATE", "ALL"])
def test_a_role_that_may_not_create_tables_is_told_so(url, privilege):
    role = f"guest_{url[-12:]}"
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN; REVOKE {privilege} ON SCHEMA public FROM PUBLIC")
        guest = url.replace("postgres@", f"{role}@")
        with pytest.raises(ConflictError, match="may not create"):
            Store(Settings(database_url=guest))

        Store(Settings(database_url=url)).close()
        owner.execute(f"GRANT USAGE ON SCHEMA public TO {role}")
        with pytest.raises(UnavailableError, match="permission denied"):
            Store(Settings(database_url=guest))
        for kind in ("TABLES", "SEQUENCES"):
            owner.execute(f"GRANT ALL ON ALL {kind} IN SCHEMA public TO {role}")
    with filled(guest) as store:
        assert len(store.ratings.of_user("ann")) == 1


@pytest.mark.parametrize("query", ["", "?target_session_attrs=read-write"])
def test_a_url_may_name_several_hosts(url, query):
    with filled(url.replace("postgres@", f"postgres:a,b@127.0.0.1:{free_port()},") + query) as store:
        assert store.database.ping() is None


@pytest.mark.parametrize("hosts", ["127.0.0.1:one", "127.0.0.1:1,127.0.0.1:two", "[::1,127.0.0.1:1"])
def test_a_bad_host_is_refused_without_the_password(hosts):
    with pytest.raises(InvalidError, match="CDLCCA_DATABASE_URL") as refusal:
        Store(Settings(database_url=f"postgresql://ann:hush@{hosts}/shop"))
    assert "hush" not in str(refusal.value)


def test_a_read_only_database_shows_as_such_and_serves_reads(url):
    with filled(url) as store:
        store.keys()
    set_for_new_sessions(url, default_transaction_read_only="on")
    with serving_here(Settings(database_url=url, admin_key=ADMIN_KEY)) as api:
        assert api("GET /readyz")["status"] == "read-only"
        assert (api.metric("cdlcca_database_up"), api.metric("cdlcca_database_writable")) == (1, 0)
        assert len(api("GET /ratings", user="ann")["ratings"]) == 1

        set_for_new_sessions(url, default_transaction_read_only="off")  # as after a failover
        assert "read-only" in api.refusal(503, "DELETE /users", user="ann")
        api("DELETE /users", user="ann")
        assert (api("GET /readyz"), api.metric("cdlcca_database_writable")) == ({"status": "ok"}, 1)
