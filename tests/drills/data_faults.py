"""Faults that strike the ratings themselves: long commands, killed commands and a database with no room."""

import subprocess
from contextlib import contextmanager

import pandas as pd
import psycopg

from tests.drills.disks import filled
from tests.support.servers import wait_for

FILM_USERS = 60_000


def replace_a_domain(site):
    site.cdlcca("import", "film", film_file(site, "old"))
    acknowledged = []
    with started(site, "import", "film", film_file(site, "new"), "--replace") as command:
        wait_for(lambda: ask(site, "SELECT count(*) FROM staged_steps") or command.poll() is not None, 120)
        while command.poll() is None:
            acknowledged.append(f"live{len(acknowledged)}")
            site.api.rate("viewer", "film", acknowledged[-1:])
    assert (command.returncode, bool(acknowledged)) == (0, True)
    assert films(site) == {"new": FILM_USERS} | dict.fromkeys(acknowledged, 1)


def kill_a_replacing_import(site):
    with killed_part_way(site, "import", "film", film_file(site, "newest"), "--replace"):
        assert ask(site, "SELECT count(*) FROM domains WHERE replacing_since IS NOT NULL") == 1
    wait_for(lambda: not ask(site, "SELECT count(*) FROM staged_steps"), 120)  # the trainer finishes it
    assert films(site) == {"newest": FILM_USERS}


def kill_a_deletion(site):
    with killed_part_way(site, "domains", "delete", "film", "--yes"):
        assert 0 < ask(site, "SELECT count(*) FROM ratings WHERE user_id LIKE 'fan%'") < FILM_USERS
        assert "film" not in [domain["name"] for domain in site.api("GET /domains")["domains"]]
    wait_for(lambda: not ask(site, "SELECT count(*) FROM domains WHERE name IS NULL"), 120)
    assert site.api("GET /admin/users", search="fan")["users"] == []


def fill_the_database_disk(site):
    kept = []
    with filled(site.database_disk, site.postgres.owner):
        assert_that_a_full_disk_shows(site.api, kept)
    site.traffic.go_on(1)
    assert_that_nothing_is_lost(site.api, kept)
    failures = site.traffic.take_failures()
    assert all(each.kind == "503" and "space" in each.detail for each in failures)
    return failures


def write_until_refused(api, kept):
    """Adds the users whose writes were acknowledged to `kept`."""
    while True:
        user = f"filler{len(kept):04}"
        rows = [{"user": user, "domain": "book", "item": f"{user} {n}", "rating": 3} for n in range(100)]
        reply = api.post("/ratings", json={"ratings": rows})
        if not reply.is_success:
            assert reply.status_code == 503, reply.text
            return
        kept.append(user)


def assert_that_a_full_disk_shows(api, kept):
    """Of several workers, one that has had no write refused may not know yet."""
    wait_for(lambda: write_until_refused(api, kept) or api("GET /readyz")["status"] == "read-only")
    wait_for(lambda: write_until_refused(api, kept) or api.metric("cdlcca_database_writable") == 0)
    assert (api.metric("cdlcca_database_up"), len(api.top("user0"))) == (1, 10)


def assert_that_nothing_is_lost(api, kept):
    assert api("GET /admin/users", search="filler", k=1000)["users"] == kept
    assert all(len(api("GET /ratings", user=user)["ratings"]) == 100 for user in kept)
    api.rate("after the fault", "book", ["a"])
    wait_for(lambda: api("GET /readyz")["status"] == "ok", 90)


def film_file(site, item):
    path = site.cdlcca.folder / f"{item}.csv"
    users = [f"fan{number:05}" for number in range(FILM_USERS)]
    pd.DataFrame({"user": users, "item": item, "rating": 4}).to_csv(path, index=False)
    return path


def films(site):
    return pd.DataFrame(site.cdlcca.rows("export", "film"))["item"].value_counts().to_dict()


def ask(site, query):
    with psycopg.connect(site.url) as connection:
        return connection.execute(query).fetchone()[0]


def started(site, *words):
    return site.cdlcca.start(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@contextmanager
def killed_part_way(site, *words):
    """A lock on a late user's row stops the command there. It is let go when the context ends."""
    with psycopg.connect(site.url) as connection:
        connection.execute(f"SELECT FROM ratings WHERE user_id = 'fan{FILM_USERS - 1000}' FOR UPDATE")
        with started(site, *words) as command:
            try:
                blocked = f"{connection.info.backend_pid} = ANY(pg_blocking_pids(pid))"
                wait_for(lambda: ask(site, f"SELECT count(*) FROM pg_stat_activity WHERE {blocked}"), 120)
            finally:
                command.kill()
        yield
