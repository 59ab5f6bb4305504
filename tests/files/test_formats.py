"""The same ratings, saved in the ways that people save them, read the same."""

import gzip
import io
import json
import os
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cdlcca_store import InvalidError, Scale
from cdlcca_store.files.ratings import read_ratings
from tests.support.workbooks import workbook

WHEN = datetime(2021, 6, 30, 8, 5, 9, tzinfo=UTC)
UNIX = int(WHEN.timestamp())
RATINGS = [("0042", "NA", 2.5), ("42", "null", 4.0), ("Åsa", "0306406152", 1.0), ("Åsa", "x/y z", 5.0)]
UNDATED = [(*rating, None) for rating in RATINGS]
DATED = [(*rating, WHEN) for rating in RATINGS]


def lines(header, row, end="\n"):
    body = [row.format(user=user, item=item, rating=rating, unix=UNIX) for user, item, rating in RATINGS]
    return end.join([header, *body] if header else body) + end


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


CLEAN = lines("user,item,rating", "{user},{item},{rating}")
WITHOUT_TIMES = {
    "clean": CLEAN,
    "no last line end": CLEAN.rstrip(),
    "windows": CLEAN.replace("\n", "\r\n"),
    "windows twice": CLEAN.replace("\n", "\r\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "pipes": CLEAN.replace(",", "|"),
    "excel abroad": "sep=;\nMy shop;;;\n;;;\n"
    + CLEAN.replace(",", ";").replace(".", ",").replace("\n", ";\n")
    + ";;;\n",
    "quoted decimal commas": lines("user,item,rating", '{user},{item},"{rating}"').replace(".", ","),
    "title with a stray quote": '"Autumn, all users\nExported,2024-01-05\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", '\n\n  \n,,\n"",""\n,,,,,\n'),
    "spaces and quotes": lines('"User ID", "Item ID", "Stars"', '"{user}", "{item}" , {rating}'),
    "pandas with its index": lines(",user,item,rating", "7,{user},{item},{rating}"),
    "joined files": CLEAN + "user,item,rating\n",
    "reviews over lines": lines("text,item,user,rating", '"So ""so"",\r\nreally",{item},{user},{rating}'),
    "inches": lines("user,item,rating,title", '{user},{item},{rating},12" single'),
    "tabs with stray quotes": lines("title\tuser\titem\trating", '"Heroes\t{user}\t{item}\t{rating}'),
    "tabs with a quoted word": lines("title\tuser\titem\trating", '"Heroes" live\t{user}\t{item}\t{rating}'),
    "unused last column left out": lines("user,item,rating,comment", "{user},{item},{rating}"),
    "book-crossing": lines(
        '"User-ID";"ISBN";"Book-Rating";"Note"', '"{user}";"{item}";"{rating}";"a \\"b\\""'
    ),
    "goodreads": lines("user_id,book_id,is_read,rating,is_reviewed", "{user},{item},1,{rating},0"),
    "no header": lines("", "{user};{item};{rating}").replace(".", ","),
    "parquet": parquet(**dict(zip(("user", "item", "rating"), zip(*RATINGS, strict=True), strict=True))),
    "xlsx": workbook(
        Notes=[["Read me"]],
        Data=[["Ratings"], [], [None, "User", "Item", "Rating"], *([None, *row] for row in RATINGS)],
    ),
    "xlsx with no header": workbook(Data=[[], *([None, *row] for row in RATINGS)]),
}
WITH_TIMES = {
    "movielens 100k": lines("", "{user}\t{item}\t{rating}\t{unix}"),
    "movielens 1m": lines("", "{user}::{item}::{rating}::{unix}"),
    "movielens latest": lines("userId,movieId,rating,timestamp", "{user},{item},{rating},{unix}"),
    "recbole": lines(
        "user_id:token\titem_id:token\trating:float\ttimestamp:float", "{user}\t{item}\t{rating}\t{unix}.0"
    ),
    "personalize": lines(
        "USER_ID,ITEM_ID,EVENT_TYPE,EVENT_VALUE,TIMESTAMP", "{user},{item},rate,{rating},{unix}"
    ),
    "amazon 2014": lines(
        "",
        '{{"reviewerID": "{user}", "asin": "{item}", "overall": {rating}, '
        '"reviewTime": "06 30, 2021", "unixReviewTime": {unix}}}',
    ),
    "amazon 2023": lines(
        "",
        '{{"rating": {rating}, "asin": "B0", "parent_asin": "{item}", '
        '"user_id": "{user}", "timestamp": {unix}000}}',
        "\n\n",
    ),
    "goodreads json": lines(
        "",
        '{{"user_id": "{user}", "book_id": "{item}", "rating": "{rating}", '
        '"date_updated": "Wed Jun 30 01:05:09 -0700 2021"}}',
    ),
    "xlsx": workbook(Data=[["user", "item", "rating", "date"], *([*row, WHEN] for row in RATINGS)]),
}


@pytest.mark.parametrize("name", WITHOUT_TIMES)
def test_a_file_without_times(read, name):
    assert read(WITHOUT_TIMES[name]) == UNDATED


@pytest.mark.parametrize("name", WITH_TIMES)
def test_a_file_with_times(read, name):
    assert read(WITH_TIMES[name]) == DATED


def test_another_encoding_must_be_named(read, refusal):
    content = CLEAN.encode("cp1252")
    assert "Line 4 is not UTF-8" in refusal(content)
    assert "--encoding" in refusal(content, encoding="rot13")
    assert read(content, encoding="cp1252") == UNDATED


def test_quotes_that_start_far_down_are_not_part_of_the_id(read):
    assert read("user,item\n" + "a,b\n" * 50_000 + '"c","d,e"\n')[-1] == ("c", "d,e", None, None)


@pytest.mark.usefixtures("small_blocks")
def test_a_quoted_field_can_span_blocks(read):
    review = "u9,i9,1,\n" * 70
    rows = read("user,item,rating,text\n" + "".join(f'u{n},i,3,"{review}"\n' for n in range(20)))
    assert [user for user, *_ in rows] == [f"u{n}" for n in range(20)]


@pytest.mark.usefixtures("small_blocks")
def test_json_keys_and_types_can_change_far_down(read):
    records = [{"user": 1, "item": "a"}] * 50 + [{"user": "007", "item": 2**70, "Rating": 4}]
    assert read("\n".join(map(json.dumps, records)))[-2:] == [
        ("1", "a", None, None),
        ("007", str(2**70), 4, None),
    ]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([7], pa.uint64()), "7"),
        (pa.array([7.0]), "7"),
        (pa.array([Decimal(10**20)]), str(10**20)),
        (pa.array([" a "], pa.large_string()).dictionary_encode(), "a"),
        (pa.array([b"a"]), "a"),
        (pa.array(["'=a"]), "'=a"),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), str(uuid.UUID(int=1))),
    ],
    ids=lambda each: str(getattr(each, "type", "")),
)
def test_parquet_ids_of_any_type(read, column, expected):
    content = parquet(user=column, item=["a"], rating=[Decimal("4.5")], date=[date(2021, 6, 30)])
    assert read(content) == [(expected, "a", 4.5, datetime(2021, 6, 30, tzinfo=UTC))]


@pytest.mark.parametrize("value", [1.5, 1e17, True, None, [1], date(2020, 1, 1), b"\xff"], ids=str)
def test_parquet_values_that_are_no_ids(refusal, value):
    assert "user id" in (message := refusal(parquet(user=[value], item=["a"]))) or "UTF-8" in message


def test_parquet_with_half_floats_and_nanoseconds(read):
    rating, time = (
        pa.array([2.5]).cast(pa.float16()),
        pa.array([UNIX * 10**9 + 1], pa.timestamp("ns", "+02:00")),
    )
    assert read(parquet(user=["0042"], item=["NA"], rating=rating, time=time)) == DATED[:1]


def test_a_workbook_with_two_tables_needs_a_choice(read, refusal):
    content = workbook(Old=[["user", "item"], ["a", "b"]], New=[["user", "item"], [12, 3.0]])
    assert "--sheet" in refusal(content)
    assert read(content, sheet="New") == [("12", "3", None, None)]


def test_a_table_in_memory_needs_no_file_and_no_database():
    found = read_ratings([{"userId": [2, 1], "movieId": ["b", "a"], "stars": [0.5, None]}])
    assert (found.scale, found.table.users.to_pylist(), found.table.entries.users.tolist()) == (
        Scale(0.5, 5),
        ["1", "2"],
        [1, 0],
    )
    with pytest.raises(InvalidError, match="one type"):
        read_ratings([{"user": [1, "a"], "item": ["a", "b"]}])


def test_a_pipe_can_be_read():
    outlet, inlet = os.pipe()
    os.write(inlet, gzip.compress(CLEAN.encode()))
    os.close(inlet)
    assert len(read_ratings([Path(f"/dev/fd/{outlet}")]).table.entries) == len(RATINGS)
    os.close(outlet)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b",,\n,,\n", "empty"),
        (b"Just some words\nand some more\n", "not a table"),
        (b'[{"user": "a", "item": "b"}]', "JSON array"),
        (b'{\n  "user": "a"\n}', "one object on each line"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (WITHOUT_TIMES["parquet"][:-9], "cut short"),
        (WITHOUT_TIMES["xlsx"][:-99], "workbook"),
        (b"\xfd7zXZ\0", "Unpack"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_holds_no_table(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("decimal", [pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256])
def test_parquet_decimals_of_every_width(read, decimal):
    user, rating = pa.array([Decimal(12)], decimal(9, 0)), pa.array([Decimal("4.5")], decimal(3, 1))
    assert read(parquet(user=user, item=["a"], rating=rating)) == [("12", "a", 4.5, None)]


def test_far_dates_in_parquet_do_not_wrap_around(read, refusal):
    def saved(times, **options):
        pq.write_table(
            pa.table({"user": ["a"], "item": ["b"], "time": times}), file := io.BytesIO(), **options
        )
        return file.getvalue()

    old, far = datetime(1500, 1, 1, tzinfo=UTC), datetime(2600, 1, 1, tzinfo=UTC)
    assert read(saved([old], use_deprecated_int96_timestamps=True))[0][3] == old
    assert "ahead" in refusal(saved([far], use_deprecated_int96_timestamps=True))
    assert "ahead" in refusal(saved(pa.array([2**64 // 1000 + UNIX * 1000], pa.timestamp("ms"))))
    assert "ahead" in refusal(saved(pa.array([2**31 - 1], pa.date32())))


@pytest.mark.parametrize(("kind", "limit"), [(pa.float32(), 2**24), (pa.float16(), 2**11)], ids=str)
def test_ids_that_a_narrow_float_has_merged_are_refused(read, refusal, kind, limit):
    exact, merged = (pa.array([float(number)]).cast(kind) for number in (limit - 1, limit + 1))
    assert read(parquet(user=exact, item=["a"]))[0][0] == str(limit - 1)
    assert f"lose digits from {limit:,}" in refusal(parquet(user=["a"], item=merged), skip_bad_rows=True)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", None])
def test_parquet_text_in_every_encoding_and_in_many_row_groups(read, encoding):
    table = pq.read_table(io.BytesIO(WITHOUT_TIMES["parquet"]))
    options = {"use_dictionary": False, "column_encoding": {"user": encoding}} if encoding else {}
    pq.write_table(table, file := io.BytesIO(), row_group_size=3, **options)
    assert read(file.getvalue()) == UNDATED
