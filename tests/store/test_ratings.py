from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from cdlcca_store import InvalidError, NotFoundError, Rating, Scale
from cdlcca_store.importing import import_columns

MAY_1, MAY_2, MAY_3 = (datetime(2024, 5, day, tzinfo=UTC) for day in (1, 2, 3))


@pytest.fixture
def ratings(store):
    store.domains.put("book", Scale(1, 5))
    store.domains.put("music", None)
    return store.ratings


def rate(ratings, value, when=None, user="ann", item="a"):
    ratings.write([Rating(user, "book", item, value, when)])


def values(ratings, user="ann"):
    return {each.item: each.rating for each in ratings.of_user(user, "book")}


def test_the_latest_time_wins_and_then_the_later_arrival(ratings):
    ratings.write(
        Rating("ann", "book", "a", *pair) for pair in [(2, MAY_2), (3, MAY_3), (4.1, MAY_3), (1, MAY_1)]
    )
    assert ratings.of_user(" ann ") == [Rating("ann", "book", "a", 4.1, MAY_3)]
    rate(ratings, 5, MAY_2)
    assert values(ratings) == {"a": 4.1}
    rate(ratings, 2)
    assert values(ratings) == {"a": 2}


@pytest.mark.parametrize("seen", [None, 0])
def test_a_value_beats_having_seen_whatever_the_times(ratings, seen):
    rate(ratings, seen, MAY_2)
    assert values(ratings) == {"a": None}
    rate(ratings, 4, MAY_1)
    rate(ratings, seen, MAY_3)
    assert values(ratings) == {"a": 4}


@pytest.mark.parametrize(
    "bad",
    [
        Rating("ann", "book", "b", 6),
        Rating("ann", "book", "b", float("nan")),
        Rating("ann", "book", "b", 1e300),
        Rating("ann", "book", "b\0", 3),
        Rating("ann", "book", "b", 3, datetime(2999, 1, 1, tzinfo=UTC)),
        Rating("ann", "music", "b", 3),
        Rating("ann", "film", "b", 3),
    ],
)
def test_a_batch_is_all_or_nothing(store, ratings, bad):
    with pytest.raises((InvalidError, NotFoundError)):
        ratings.write([Rating("ann", "book", "a", 3), bad])
    assert ratings.of_user("ann") == []
    assert store.items.names(store.domains.get("book")) == []


@pytest.mark.parametrize(
    "delete",
    [lambda ratings: ratings.delete("ann", "book", "a"), lambda ratings: ratings.delete_user("ann")],
    ids=["rating", "user"],
)
class TestDeletion:
    def test_older_rows_stay_out_even_once_the_item_is_seen_again(self, ratings, delete):
        rate(ratings, 4, MAY_1)
        delete(ratings)
        assert (ratings.profiles("ann"), ratings.tokens_of(["ann"])["ann"]) == ({}, {})
        rate(ratings, None)
        rate(ratings, 4, MAY_2)
        assert values(ratings) == {"a": None}

    def test_a_rating_dated_in_whole_seconds_straight_after_counts(self, ratings, delete):
        delete(ratings)
        rate(ratings, 2, datetime.now(UTC).replace(microsecond=0))
        assert values(ratings) == {"a": 2}

    def test_a_rating_from_a_fast_clock_stays_deleted_and_blocks_no_new_one(self, ratings, delete):
        ahead = datetime.now(UTC) + timedelta(hours=1)
        rate(ratings, 4, ahead)
        delete(ratings)
        delete(ratings)
        rate(ratings, 4, ahead)
        assert values(ratings) == {}
        rate(ratings, 2)
        rate(ratings, 3)
        assert values(ratings) == {"a": 3}


def test_a_deleted_users_id_is_gone_from_the_files(embedded):
    embedded.domains.put("book", None)
    embedded.ratings.write([Rating("a-private-name", "book", "a")])
    embedded.ratings.delete_user("a-private-name")
    assert not any(b"a-private-name" in path.read_bytes() for path in embedded.settings.home.iterdir())


def test_a_write_replaces_the_token_of_its_own_row(store, ratings):
    book, music = (domain.id for domain in store.domains.all().values())
    ratings.write([Rating("ann", "book", "b", 2), Rating("ann", "music", "x")])
    before = ratings.tokens_of(["ann"])["ann"]
    rate(ratings, 5)
    after = ratings.profiles("ann")
    assert after[book].token != before[book]
    assert after[music].token == before[music]
    assert (after[book].items.tolist(), after[book].values.tolist()) == ([0, 1], [2, 5])


def test_writers_side_by_side_lose_nothing(store, ratings):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: rate(ratings, 3, user=f"u{n % 3}", item=f"i{n // 2}"), range(60)))
    assert sum(len(values(ratings, f"u{n}")) for n in range(3)) == 60
    assert sorted(store.items.names(store.domains.get("book"))) == sorted(f"i{n}" for n in range(30))


def test_a_snapshot_lines_up_the_domains_by_sorted_user(ratings):
    ratings.write([Rating("é", "book", "b", 2), Rating("é", "book", "a", 0), Rating("Z", "book", "b", 5)])
    ratings.write([Rating("a", "music", "x"), Rating("Z", "music", "x"), Rating("gone", "music", "y")])
    ratings.delete("gone", "music", "y")
    snapshot = ratings.snapshot()
    book, music = snapshot.domains.values()
    assert snapshot.users == ["Z", "a", "é"]
    assert (book.indptr.tolist(), book.items.tolist(), book.item_count) == ([0, 1, 1, 3], [1, 0, 1], 2)
    np.testing.assert_array_equal(book.values, [5, np.nan, 2])
    assert (music.indptr.tolist(), music.items.tolist(), music.item_count) == ([0, 1, 2, 2], [0, 0], 2)


def test_times_are_read_only_when_they_are_wanted(store, ratings):
    rate(ratings, 4, MAY_1)
    import_columns(store, "music", {"user": ["ann"], "item": ["x"]}, None)
    book, music = ratings.profiles("ann", times=True).values()
    assert (book.times.tolist(), music.times) == ([MAY_1.timestamp() * 10**6], None)
    assert [each.times for each in ratings.profiles("ann").values()] == [None, None]
    book, music = ratings.snapshot().domains.values()
    assert (book.times.tolist(), music.times) == ([MAY_1.timestamp() * 10**6], None)
    assert ratings.snapshot(times=False).domains["book"].times is None
