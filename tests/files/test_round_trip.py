import csv
import itertools
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cdlcca_store import InvalidError, Scale
from cdlcca_store.exporting import export_ratings
from cdlcca_store.files.writing import write_table
from cdlcca_store.ids import clean_id
from cdlcca_store.importing import import_columns, import_ratings

SCALE = Scale(-10, 10)
AWKWARD = [
    "user",
    "item",
    "NA",
    "007",
    "1e5",
    "12.0",
    "9.78031E+12",
    "=1+1",
    "'=a",
    "''-a",
    "'",
    "@",
    '"',
    'a,"b"',
    "a;b",
    "a|b",
    "a::b",
    "\\",
    "\ufeffa",
    "a\u2028b",
    "{",
    "=" * 256,
]
ids = st.one_of(
    st.sampled_from(AWKWARD),
    st.text("'\"=+-@,; a", min_size=1, max_size=5).filter(str.strip).map(clean_id),
    st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=8)
    .filter(str.strip)
    .map(clean_id),
)
moments = st.datetimes(datetime(1000, 1, 1), datetime(2024, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
ratings = st.dictionaries(
    st.tuples(ids, ids),
    st.tuples(st.none() | st.floats(-10, 10, width=32), st.none() | moments),
    min_size=1,
    max_size=12,
)
numbers = itertools.count()


def everything(store, domain):
    users = store.ratings.users(store.domains.get(domain))
    return [(each.user, *each[2:]) for user in users for each in store.ratings.of_user(user, domain)]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ratings)
def test_export_and_import_give_back_the_same_ratings(embedded, tmp_path, name, ratings):
    first, second = f"d{next(numbers)}", f"d{next(numbers)}"
    columns = zip(*((*pair, *rest) for pair, rest in ratings.items()), strict=True)
    import_columns(
        embedded, first, dict(zip(["user", "item", "rating", "timestamp"], columns, strict=True)), SCALE
    )
    assert export_ratings(embedded, first, tmp_path / name) == len(ratings)
    import_ratings(embedded, second, [tmp_path / name], SCALE)
    assert everything(embedded, second) == everything(embedded, first)
    assert {(user, item): time for user, item, _, time, _ in everything(embedded, second)} == {
        pair: time for pair, (_, time) in ratings.items()
    }


def test_an_export_is_plain_sorted_csv(store, tmp_path):
    import_columns(
        store, "book", {"user": ["bo"], "item": ["z"], "rating": [4.1], "timestamp": [1.5e9]}, SCALE
    )
    import_columns(
        store, "book", {"user": ["bo", "Al"], "item": ["a,b", "z"], "timestamp": [None, 1.5e9 + 0.25]}, SCALE
    )
    export_ratings(store, "book", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "user,item,rating,timestamp",
        "Al,z,,2017-07-14T02:40:00.250000Z",
        'bo,"a,b",,',
        "bo,z,4.1,2017-07-14T02:40:00Z",
    ]


def test_text_is_guarded_against_spreadsheets_and_numbers_are_not(tmp_path):
    batch = pa.record_batch({"text": ["=A1", "+1", "-1", "@a", "''=a", "'a"], "score": [-1.5] * 6})
    write_table(batch.schema, [batch], tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1:]
    assert rows == [[text, "-1.5"] for text in ["'=A1", "'+1", "'-1", "'@a", "'''=a", "'a"]]


def test_a_failed_write_leaves_the_old_file_alone(put, tmp_path):
    batch = pa.record_batch({"a": [1]})

    def batches():
        yield batch
        raise OSError("No space left")

    path = put("old")
    with pytest.raises(OSError, match="No space"):
        write_table(batch.schema, batches(), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["out.xlsx", "missing/out.csv"])
def test_a_file_that_cannot_be_written(tmp_path, name):
    with pytest.raises(InvalidError):
        write_table(pa.schema({"a": pa.int8()}), [], tmp_path / name)
