from datetime import UTC, datetime

import pytest

from cdlcca_store import Scale
from cdlcca_store.files.dates import DateOrder
from cdlcca_store.files.ratings import read_ratings


def with_ratings(*cells):
    return "user\titem\trating\n" + "".join(f"ann\tb{n}\t{cell}\n" for n, cell in enumerate(cells))


def with_times(*cells):
    return "user\titem\ttime\n" + "".join(f"ann\tb{n}\t{cell}\n" for n, cell in enumerate(cells))


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def test_ratings_as_people_write_them(read):
    rows = read(with_ratings("4", " 4.1 ", "4,5", "4E0", "\uff14", "", "NA", "\\N", "0"), Scale(1, 5))
    assert [rating for _, _, rating, _ in rows] == [4, 4.1, 4.5, 4, 4, None, None, None, None]


@pytest.mark.parametrize(
    "cell", ["good", "nan", "inf", "1e999", "4 stars", "#N/A", "true", "0x4", "0_4", "-1", "5.01"]
)
def test_a_rating_that_is_none(refusal, cell):
    assert "line 3: The rating" in refusal(with_ratings(3, cell), Scale(1, 5))


def test_a_long_run_of_digits_is_refused_without_backtracking(refusal):
    assert "not a number" in refusal(with_ratings("1" * 500_000 + "x"))


def test_a_comma_that_could_mark_thousands(read, refusal):
    assert read(with_ratings("1,250"), Scale(1, 5))[0][2] == 1.25
    assert "thousands" in refusal(with_ratings("1,250"), Scale(0, 10_000))


@pytest.mark.parametrize(
    ("cells", "scale"),
    [((2, 4.5), Scale(1, 5)), ((0.5, 3), Scale(0.5, 5)), ((1, 6), Scale(1, 10)), (("", ""), None)],
)
def test_the_values_set_the_scale(put, cells, scale):
    assert read_ratings([put(with_ratings(*cells))]).scale == scale


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        ((0, 8), "--scale 1:10 if 0"),
        ((0, 1), "--scale none"),
        ((3, 44), "'44' on line 3"),
        ((-9, 9), "LOW:HIGH"),
    ],
)
def test_other_ranges_ask_for_the_scale(refusal, cells, advice):
    assert advice in refusal(with_ratings(*cells))


def test_no_scale_leaves_the_values_out(read):
    assert read(with_ratings("liked"), None) == [("ann", "b0", None, None)]


@pytest.mark.parametrize(
    "cell",
    [
        "1706709900",
        "1706709900000",
        "1.7067099E+09",
        "2024-01-31T14:05:00Z",
        "2024-01-31 14:05",
        "2024-01-31T19:35:00+05:30",
        "2024-01-31 09:05:00 -0500",
        "2024-01-31 15:05:00+01",
        "2024-01-31 14:05:00.000000000 UTC",
        "2024/1/31 14:05",
        "2024年1月31日 14:05",
        "31/01/2024 14:05",
        "31.01.24 14:05:00",
        "31-01-2024 14:05",
        "1/31/2024 2:05 PM",
        "1/31/24 14:05",
        "31-Jan-24 14:05",
        "January 31st, 2024 at 2:05 p.m.",
        "Wed, 31 Jan 2024 14:05:00 GMT",
    ],
)
def test_one_moment_in_many_spellings(read, cell):
    moment = utc(2024, 1, 31, 14, 5)
    assert [row[3] for row in read(with_times(cell, ""))] == [moment, None]
    assert [row[3] for row in read(with_times(cell, "2020-02-03", "1580688000"))] == [moment] + [
        utc(2020, 2, 3)
    ] * 2


def test_dates_without_marks(read):
    assert read(with_times(20240131))[0][3] == utc(2024, 1, 31)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("soon", "neither a date"),
        ("2023-02-30", "neither a date"),
        ("2024-01-31 25:00", "neither a date"),
        ("2024-01-31 14:05 EST", "neither a date"),
        ("2999-01-01", "a day ahead"),
        ("1e999", "a day ahead"),
        ("45322", "count of days"),
        ("20230230", "no date"),
    ],
)
def test_a_time_that_is_none(refusal, cell, cause):
    assert cause in refusal(with_times(cell))


@pytest.mark.parametrize("cell", ["01/02/2024", "01.02.2024", "23/11/14"])
def test_day_and_month_are_never_guessed(refusal, cell):
    assert f"'{cell}' on line 2). Say which with --dates" in refusal(with_times(cell, "03/03/2024"))


def test_the_flag_settles_day_and_month(read, refusal):
    assert read(with_times("01/02/2024"), dates=DateOrder.DAY_FIRST)[0][3] == utc(2024, 2, 1)
    assert read(with_times("01/02/2024"), dates=DateOrder.MONTH_FIRST)[0][3] == utc(2024, 1, 2)
    assert "cannot be month-first" in refusal(with_times("31/01/2024"), dates=DateOrder.MONTH_FIRST)


@pytest.mark.usefixtures("small_blocks")
def test_one_date_far_down_settles_the_whole_file(read, refusal):
    unclear = ["01/02/2024"] * 100
    assert [row[3] for row in read(with_times(*unclear, "01/13/2024"))] == [utc(2024, 1, 2)] * 100 + [
        utc(2024, 1, 13)
    ]
    assert "both" in refusal(with_times("13/01/2024", *unclear, "01/13/2024"))
