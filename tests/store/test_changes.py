import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cdlcca_store import Rating, Settings, Store, times, user_digest
from cdlcca_store.backup import back_up, restore
from cdlcca_store.ratings import rows
from tests.support.ratings import load


def test_every_kind_of_write_is_in_the_feed_once(store):
    ratings, everyone = store.ratings, [(f"u{n}", "a") for n in range(200)]
    load(store, everyone)
    book, cursor = store.domains.get("book"), ratings.snapshot().cursor
    for write, users, deleted in [
        (lambda: load(store, everyone), [], []),
        (lambda: ratings.write([Rating("u1", "book", "b")]), ["u1"], []),
        (lambda: load(store, [("u2", "x"), ("new", "x")], domain="music"), ["new", "u2"], []),
        (lambda: ratings.delete("u3", "book", "a"), ["u3"], []),
        (lambda: ratings.delete_user("u2"), [], ["u2"]),
        (lambda: ratings.merge_users("u4", "u5"), ["u5"], ["u4"]),
        (lambda: ratings.purge_items(book, [1]), ["u1"], []),
        (lambda: load(store, everyone[:-1], replace=True), ["u199", "u5"], []),
    ]:
        write()
        changes = ratings.changes(list(cursor))
        assert (changes.users, changes.deleted) == (users, [user_digest(user) for user in deleted])
        cursor = changes.cursor
    assert cursor == ratings.cursor()


def test_a_write_that_commits_late_is_not_missed(postgres, monkeypatch):
    written, may_commit, write_rows = threading.Event(), threading.Event(), rows.write_rows

    def slowly(database, connection, domain_id, users, *rest):
        write_rows(database, connection, domain_id, users, *rest)
        if users == ["slow"]:
            written.set()
            may_commit.wait(30)

    with (
        postgres.empty_database() as url,
        Store(Settings(database_url=url)) as store,
        ThreadPoolExecutor() as pool,
    ):
        load(store, [("ann", "a")])
        cursor = store.ratings.cursor()
        monkeypatch.setattr(rows, "write_rows", slowly)
        late = pool.submit(store.ratings.write, [Rating("slow", "book", "a")])
        assert written.wait(30)
        store.ratings.write([Rating("quick", "book", "a")])
        first = store.ratings.changes(cursor)
        may_commit.set()
        late.result()
        assert (first.users, store.ratings.changes(first.cursor).users) == (["quick"], ["slow"])


def test_a_cursor_outlives_a_restore(embedded, tmp_path):
    load(embedded, [("ann", "a")])
    cursor = embedded.ratings.cursor()
    load(embedded, [("bob", "a")])
    back_up(embedded, tmp_path / "backup", lambda *_: None)
    with Store(Settings(home=tmp_path / "other")) as other:
        restore(other, tmp_path / "backup", lambda *_: None)
        load(other, [("eve", "a")])
        assert other.ratings.changes(cursor).users == ["bob", "eve"]
        assert other.ratings.changes([count + 9 for count in cursor]).users == ["ann", "bob", "eve"]


def test_the_latest_users_follow_writes_and_deletions(store):
    load(store, [("ann", "a", 1, 10), ("ann", "b", 1, 40), ("bob", "a", 1, 30), ("eve", "a", 1, None)])
    book, ratings = store.domains.get("book"), store.ratings
    assert list(ratings.latest_users(book).items()) == [
        ("ann", 40 * times.SECOND),
        ("bob", 30 * times.SECOND),
    ]
    ratings.delete("ann", "book", "b")
    assert (
        list(ratings.latest_users(book, count=1))
        == list(ratings.latest_users(book, 20 * times.SECOND))
        == ["bob"]
    )
    some = ratings.snapshot_of(["eve", "nobody", "bob"])
    assert (some.users, some.domains["book"].times.tolist()) == (
        ["bob", "eve"],
        [30 * times.SECOND, times.UNDATED],
    )


@pytest.mark.parametrize(
    "read",
    [
        lambda store, cursor: store.ratings.changes(cursor),
        lambda store, cursor: store.ratings.snapshot_of(["u1"]),
    ],
)
def test_these_reads_do_not_scan_the_store(embedded, read):
    load(embedded, [(f"u{n}", f"i{n}", 1, n + 1) for n in range(3000)])
    load(embedded, [(f"u{n}", "undated") for n in range(3000)], domain="music")
    cursor, steps = embedded.ratings.cursor(), []
    embedded.ratings.write([Rating("u1", "book", "a")])
    embedded.database.engine.dispose()
    with embedded.database.read() as connection:
        connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    read(embedded, cursor)
    assert 0 < len(steps) < 100
