import csv
import gzip
import io
import zipfile

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cdlcca_store import InvalidError, Scale
from cdlcca_store.files import text, unpacking
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.files.ratings import read_ratings
from tests.support.workbooks import workbook

# Eight lines hold the title, the header and two rows.
TOP = 'Shop ratings\n\nuser,item,rating,text\nann,a,1,"one\n\ntwo"\n,,,\nann,b,2,\n'
ROW = "bob,c,3,fine\n"


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("rows_before", [0, 100])
@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("cy,d,9,", "The rating 9 is off the scale 1:5"),
        ("cy,d,good,", "The rating 'good' is not a number"),
        ("cy", "The item id is empty"),
        ("cy,d", "The row ends before its rating"),
        (" ,d,3,", "The user id is empty"),
        (",,,a remark", "The user id is empty"),
        ("cy,d\0,3,", "The item id holds a control character"),
        ("cy,d,3,4,5", "The row has 5 fields"),
        ('cy,d,3,"never closed', "A quote opens a field"),
        ('"cy"d,3,', "A quote opens a field"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_only_it_is_skipped(put, refusal, rows_before, row, reason):
    content = TOP + ROW * rows_before + row + "\n" + ROW * 50 + 'dan,e,4,"quoted"\n'
    assert f"line {9 + rows_before}: {reason}" in refusal(content, Scale(1, 5))
    found = read_ratings([put(content)], Scale(1, 5), ReadOptions(skip_bad_rows=True))
    assert (len(found.table.entries), found.files[0].skipped.count) == (53 + rows_before, 1)
    assert found.table.users.to_pylist() == ["ann", "bob", "dan"]


def test_a_quote_left_open_on_the_last_line(refusal):
    assert "line 9: A quote" in refusal(TOP + 'cy,d,3,"cut sho')


@pytest.mark.parametrize(
    "line",
    [
        '{"user": "a"',
        "[1]",
        '{"user": "a"}',
        '{"user": true, "item": "b"}',
        '{"user": "a", "item": "\\ud800"}',
        '{"user": "a", "item": "b", "rating": [4]}',
        '{"user": "a", "item": "b", "rating": true}',
    ],
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_bad_json_line(read, refusal, line, gap):
    good = '{"user": "a", "item": "b", "rating": 4, "timestamp": 1600000000}\n'
    content = good + gap + line + "\n" + good
    assert f"line {2 + len(gap)}:" in refusal(content)
    assert len(read(content, skip_bad_rows=True)) == 2


@pytest.mark.parametrize("row", [["cy", "d", "good"], ["cy", None, 3], [12345678901234567.0, "d", 3]])
def test_a_bad_row_of_a_sheet_has_the_number_that_excel_shows(refusal, row):
    assert "row 6:" in refusal(workbook(Data=[[], [], ["user", "item", "rating"], ["ann", "a", 1], [], row]))


def test_the_longest_id(read, refusal):
    assert read(f"user,item\n'={'é' * 255},a\n")[0][0] == "=" + "é" * 255
    assert "longer than 256" in refusal(f"user,item\n{'x' * 257},a\n")


def test_a_line_past_the_limit(refusal):
    assert "Line 3 is longer than the limit" in refusal("user,item\na,b\n" + "x" * (text.MAX_LINE_BYTES + 1))


def test_too_many_columns(refusal):
    assert "1,000 columns" in refusal("Title\nuser,item" + ",x" * 1000 + "\na,b\n")


def test_archives_that_unpack_without_end(refusal, monkeypatch):
    monkeypatch.setattr(unpacking, "FREELY_UNPACKED", 2**20)
    endless = b"ann,b1,4\n" * 2**19
    assert "100 times its size" in refusal(gzip.compress(endless))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", endless)
    assert "100 times its size" in refusal(buffer.getvalue())


SCRAPS = [
    "user",
    "item",
    "rating",
    "time",
    "a",
    "4",
    "1/2/2020",
    "é",
    "\ufeff",
    "::",
    '{"user":',
    '"item":',
    *',,;\t|"" \n\n\r\\{}\0',
]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["", "user,item,rating,time\n", "user\titem\n"]),
    st.lists(st.sampled_from(SCRAPS), max_size=30),
    st.sampled_from([None, "item,user"]),
)
@example("", ["a", ",", "a"], None)
def test_any_text_gives_clean_ids_or_a_message(read, header, scraps, columns):
    try:
        rows = read(header + "".join(scraps), skip_bad_rows=True, columns=columns)
    except InvalidError:
        return
    assert all(
        name and name == name.strip() and not set(name) & set("\0\t\n\r") for row in rows for name in row[:2]
    )


cells = st.text(' a,\t"\n', max_size=6)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(",\t"), st.lists(st.tuples(cells, cells), max_size=30))
@example("\t", [('a"a\na', "")])
@pytest.mark.usefixtures("small_blocks")
def test_lines_are_counted_as_the_csv_module_writes_them(refusal, separator, remarks):
    writer = csv.writer(buffer := io.StringIO(), delimiter=separator, lineterminator="\n")
    writer.writerow(["before", "user", "item", "rating", "after"])
    for before, after in remarks:  # between tabs, a field with both a tab and a line break is taken for rows
        writer.writerow([before.replace("\t", ""), "ann", "a", 3, after.replace("\t", "")])
    line = buffer.getvalue().count("\n") + 1
    writer.writerow(["", "bob", "b", "bad", ""])
    assert f"A row is bad, so nothing was stored.\n  line {line}: The rating" in refusal(buffer.getvalue())
