import itertools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cdlcca_store import ConflictError, InvalidError, Rating, Scale
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.importing import import_ratings
from cdlcca_store.ratings.merge import Tally
from tests.support.command import Command
from tests.support.ratings import load, stored

FIVE = Scale(1, 5)
LAST_YEAR = 1_700_000_000
numbers = itertools.count()
pytestmark = pytest.mark.usefixtures("small_steps")


def test_the_same_file_twice_changes_nothing(store):
    rows = [(f"u{n % 9}", f"i{n}", n % 5 + 1) for n in range(900)]
    assert load(store, rows) == Tally(added=900)
    tokens = store.ratings.tokens_of(["u3"])["u3"]
    assert load(store, rows) == Tally(ignored=900)
    assert store.ratings.tokens_of(["u3"])["u3"] == tokens
    assert load(store, [("u0", "i0", 3), ("u1", "i1", 2), ("u2", "new", 4), ("u3", "i3", 1)]) == Tally(
        1, 2, 1
    )
    assert stored(store) == {row[:2]: row[2] for row in rows} | {
        ("u0", "i0"): 3,
        ("u2", "new"): 4,
        ("u3", "i3"): 1,
    }


@pytest.mark.parametrize("when", [None, LAST_YEAR])
def test_last_nights_export_undoes_nothing(store, when):
    nightly = [("ann", "a", 2, when), ("ann", "b", 2, when), ("ann", "c", 2, when), ("bob", "a", 2, when)]
    load(store, nightly)
    store.ratings.write([Rating("ann", "book", "a", 5)])
    store.ratings.delete("ann", "book", "b")
    store.ratings.delete_user("bob")
    assert load(store, nightly) == Tally(ignored=4)
    assert load(store, [("ann", "c", None, LAST_YEAR + 1)]) == Tally(ignored=1)
    assert stored(store) == {("ann", "a"): 5, ("ann", "c"): 2}


def test_a_deleted_value_does_not_shut_out_a_later_purchase_in_the_same_file(store):
    store.domains.put("book", FIVE)
    store.ratings.delete("ann", "book", "a")
    load(store, [("ann", "a", 4, LAST_YEAR), ("ann", "a", None, datetime.now(UTC).timestamp())])
    assert stored(store) == {("ann", "a"): None}


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from("pqrs"), st.sampled_from("ab"), st.none() | st.integers(1, 5)),
        min_size=2,
        max_size=25,
    ),
    st.randoms(),
)
def test_with_distinct_times_the_order_of_imports_does_not_matter(store, events, random):
    rows = [(*event, LAST_YEAR + second) for second, event in enumerate(events)]
    expected = {row[:2]: None for row in rows} | {row[:2]: row[2] for row in rows if row[2]}
    random.shuffle(rows)
    cut, domain = random.randrange(1, len(rows)), f"d{next(numbers)}"
    for part in (rows[:cut], rows[cut:]):
        load(store, part, FIVE, domain)
    assert stored(store, domain) == expected


def test_replacing_keeps_deletions_codes_and_what_is_rated_meanwhile(store):
    load(store, [(user, item, 9, LAST_YEAR) for user in "pqrstuv" for item in "ab"])
    book = store.domains.get("book")
    store.ratings.delete("p", "book", "b")

    def rate_meanwhile(stage, _):
        if stage == "Storing":
            store.ratings.write([Rating("v", "book", "live", 3)])

    tally = load(
        store, [("p", "a", 1), ("p", "b", 1), ("q", "c", 1)], FIVE, replace=True, on_progress=rate_meanwhile
    )
    assert tally == Tally(added=1, changed=1, ignored=1, removed=12)
    assert stored(store) == {("p", "a"): 1, ("q", "c"): 1, ("v", "live"): 3}
    assert (store.domains.get("book").id, store.domains.get("book").scale) == (book.id, FIVE)
    assert store.items.names(book)[:2] == ["a", "b"]


def test_a_dry_run_counts_as_the_real_one_and_stores_nothing(store):
    assert load(store, [("ann", "a", 1)], dry_run=True) == Tally(added=1)
    assert store.domains.all() == {}
    load(store, [("ann", "a", 1), ("bob", "a", 1)])
    rows, before = [("ann", "a", 2), ("ann", "b", 8), ("ann", "c", 2)], store.domains.sizes()
    foreseen = load(store, rows, Scale(1, 10), dry_run=True, replace=True)
    assert store.domains.sizes() == before
    assert load(store, rows, Scale(1, 10), replace=True) == foreseen == Tally(2, 1, 0, 1)


def test_a_scale_only_widens(embedded):
    load(embedded, [("ann", "a", 3)])
    with pytest.raises(InvalidError, match="off the scale 1:5"):
        load(embedded, [("ann", "b", 8)])
    load(embedded, [("ann", "b", 8)], Scale(1, 10))
    for narrower in (FIVE, None):
        with pytest.raises(ConflictError):
            load(embedded, [("ann", "c", 2)], narrower)


def test_ratings_for_a_domain_without_a_scale_need_a_decision(embedded):
    load(embedded, [("ann", "a")])
    with pytest.raises(InvalidError, match="--scale 1:5"):
        load(embedded, [("ann", "b", 4)])


def test_an_empty_file_neither_makes_nor_wipes_a_domain(embedded, tmp_path):
    (empty := tmp_path / "empty.csv").write_text("user,item,rating\n")
    with pytest.raises(InvalidError, match="no ratings"):
        import_ratings(embedded, "book", [empty])
    load(embedded, [("ann", "a", 3)])
    assert import_ratings(embedded, "book", [empty]).tally == Tally()
    with pytest.raises(InvalidError, match="no ratings"):
        import_ratings(embedded, "book", [empty], replace=True)


def test_a_bad_second_file_stores_none_of_the_first(embedded):
    with pytest.raises(InvalidError):
        import_ratings(embedded, "book", [{"user": ["ann"], "item": ["a"]}, {"user": [""], "item": ["a"]}])
    assert embedded.domains.all() == {}


def test_swapped_columns_are_noticed(store):
    load(store, [(f"u{n}", "a", 3) for n in range(5)])
    swapped = [(f"m{n}", f"u{n}", 3) for n in range(5)]
    with pytest.raises(InvalidError, match="--columns item,user,rating"):
        load(store, swapped, domain="music")
    load(store, swapped, domain="music", options=ReadOptions(columns="item,user,rating"))
    assert ("u1", "m1") in stored(store, "music")


def test_training_waits_for_an_import_and_not_for_a_killed_one(store, tmp_path):
    script = """
import sys
from cdlcca_store import Store, importing
from cdlcca_store.ratings import loading
loading.RATINGS_PER_STEP = 120
def stall(stage, fraction):
    if stage == "Storing":
        print(flush=True)
        sys.stdin.read()
importing.import_ratings(Store(), "book", [{"user": range(30), "item": ["a"] * 30}], on_progress=stall)
"""
    env = Command(tmp_path, database_url=store.settings.database_url).env
    waiting, pipes = threading.Event(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as importer,
    ):
        importer.stdout.readline()
        snapshot = pool.submit(store.ratings.snapshot, on_wait=waiting.set)
        assert waiting.wait(30)
        assert store.ratings.write([Rating("live", "book", "a")]).stored == 1
        importer.kill()
        assert 1 < len(snapshot.result(30).users) < 30
    load(store, [(user, "a") for user in range(30)])
    assert len(stored(store)) == 31
