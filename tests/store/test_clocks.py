"""Writes from clients whose timestamps are in local time, or in whole seconds."""

import os

import pytest

from cdlcca_store import InvalidError, Rating, Scale
from cdlcca_store.importing import import_ratings
from cdlcca_store.times import parse_time
from tests.support.ratings import load, stored

HOUR = 3600
TOKYO = 9 * HOUR


@pytest.fixture
def book(embedded, clock):
    embedded.domains.put("book", Scale(1, 5))
    return embedded


def post(store, value, when=None, item="a"):
    return store.ratings.write([Rating("ann", "book", item, value, when)])


def by_file(store, value, when, item="a"):
    load(store, [("ann", item, value, when)])


def delete_rating(store):
    store.ratings.delete("ann", "book", "a")


def delete_user(store):
    store.ratings.delete_user("ann")


@pytest.mark.parametrize("first", [post, by_file])
@pytest.mark.parametrize(("later", "zone"), [(post, None), (post, 0), (post, TOKYO), (by_file, 0)])
@pytest.mark.parametrize("between", [lambda _: None, delete_rating, delete_user])
def test_a_later_write_counts_and_the_first_cannot_undo_it(book, clock, first, later, zone, between):
    ahead = clock.moment(TOKYO)
    first(book, 5, ahead)
    assert stored(book) == {("ann", "a"): 5}
    clock.wait(2)
    between(book)
    clock.wait(2)
    when = None if zone is None else clock.moment(zone)
    clock.wait(600)
    later(book, 1, when)
    for seconds in (0, HOUR, 24 * HOUR):
        clock.wait(seconds)
        first(book, 5, ahead)
        assert stored(book) == {("ann", "a"): 1}


def test_an_old_row_does_not_pass_for_a_correction(book, clock):
    before, earlier_there = clock.moment(-5), clock.moment(TOKYO - 60)
    post(book, 5, clock.moment(TOKYO))
    for when in (before, earlier_there):
        assert post(book, 1, when).ignored == {"superseded": 1}
    assert post(book, None).ignored == {"already_rated": 1}


def test_a_correction_outlives_a_replacing_import_of_itself(book, clock):
    post(book, 5, clock.moment(TOKYO))
    post(book, 1, now := clock.moment())
    clock.wait(24 * HOUR)
    load(book, [("ann", "a", 1, now)], replace=True)
    assert stored(book) == {("ann", "a"): 1}


@pytest.mark.parametrize("delete", [delete_rating, delete_user])
@pytest.mark.parametrize(("hours_later", "copied"), [(0, False), (0, True), (8, True), (30, False)])
def test_a_file_in_local_time_undoes_no_deletion(book, clock, tmp_path, delete, hours_later, copied):
    file = tmp_path / "ratings.csv"
    rows = [("ann", clock.moment(TOKYO - 4 * HOUR)), ("bob", clock.moment(TOKYO))]
    file.write_text(
        "user,item,rating,timestamp\n" + "".join(f"{user},a,5,{when:%F %T}\n" for user, when in rows)
    )
    written = clock() * 1000
    clock.wait(1)
    delete(book)
    clock.wait(hours_later * HOUR)
    os.utime(file, ns=(written, clock() * 1000 if copied else written))
    import_ratings(book, "book", [file])
    assert stored(book) == {("bob", "a"): 5}


@pytest.mark.parametrize("dated", [False, True])
def test_a_rating_in_the_second_of_its_deletion_counts_only_if_it_comes_at_once(book, clock, dated):
    second = clock.moment()
    post(book, 5, second if dated else None)
    delete_rating(book)
    assert post(book, 2, second).stored == 1
    delete_rating(book)
    by_file(book, 2, second)
    clock.wait(1.1)
    assert post(book, 2, second).ignored == {"deleted": 1}
    assert stored(book) == {}


def test_a_user_can_come_back_in_the_second_of_their_deletion(book, clock):
    post(book, 5)
    delete_user(book)
    assert post(book, 2, clock.moment(), "b").stored == 1


@pytest.mark.parametrize("given", ["20240131", 20240131, "2024-01-31", "1706659200", "20240131T000000"])
def test_a_compact_date_is_a_date(given):
    assert parse_time(given).isoformat() == "2024-01-31T00:00:00+00:00"


def test_a_compact_date_that_does_not_exist_is_refused():
    with pytest.raises(InvalidError, match="20240231"):
        parse_time("20240231")
