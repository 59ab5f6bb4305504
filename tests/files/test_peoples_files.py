"""Files as shops, public sets and single people have them."""

import gzip
from datetime import UTC, datetime

import pandas as pd
import pytest

from cdlcca_store import InvalidError, Rating, Scale
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.files.ratings import read_ratings
from cdlcca_store.importing import import_ratings
from cdlcca_store.items.transfer import import_items

DAY = datetime(2024, 1, 31, tzinfo=UTC)


def triples(rows):
    return [row[:3] for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "10 21 3\n10 25 2.5\n",
        "  10   21  3\n  10   25  2.5  \n",
        "".join(f"{10:.18e} {item:.18e} {rating:.18e}\n" for item, rating in [(21, 3), (25, 2.5)]),
        "10 21 3,0\n10 25 2,5\n",
        "user item rating\n10 21 3\nuser item rating\n10 25 2.5\n",
        '"user" "note" "item" "rating"\n"10" "so,  ""so""" "21" 3\n"10" "" "25" 2.5\n',
    ],
)
def test_values_between_spaces(read, content):
    assert triples(read(content)) == [("10", "21", 3), ("10", "25", 2.5)]


def test_spaces_in_names_separate_nothing(read):
    assert read("Ann Lee,Apollo 13\nBo Chen,District 9\n")[0][:2] == ("Ann Lee", "Apollo 13")


def test_values_that_mean_unrated(read, refusal):
    content = "user,item,rating\na,x,-1\na,y,8\n"
    assert "--unrated -1" in refusal(content)
    assert "--unrated" in refusal(content, Scale(1, 10))
    assert [row[2] for row in read(content + "a,z,-1.0\n", unrated=["-1"])] == [None, 8, None]
    assert [row[2] for row in read(content + "a,z,?\na,w,99.0\n", unrated=["-1,99", "?"])] == [
        None,
        8,
        None,
        None,
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Const,Your Rating,Date Rated,Title,IMDb Rating\n77,4,2024-01-31,Heat,8.3\n",
        "Book Id,Title,ISBN,My Rating,Average Rating,Date Added\n77,Emma,,4,3.9,2024/01/31\n",
        "77,4,2024-01-31\n",
    ],
)
def test_one_persons_export(read, refusal, content):
    assert read(content, user="ann") == [("ann", "77", 4, DAY)]
    assert "--user NAME" in refusal("Title,Rating\nHeat,4\n")


def test_many_people_do_not_become_one_unasked(read, refusal):
    content = "user,item\na,x\nb,y\n"
    assert "user=-" in refusal(content, user="ann")
    assert [row[0] for row in read(content, user="ann", columns="user=-")] == ["ann", "ann"]


@pytest.mark.parametrize(
    "header",
    [
        "CustomerID,StockCode,InvoiceDate",
        "visitorid,itemid,timestamp",
        "userId,jokeId,date",
        "user_id,game_title,played_at",
    ],
)
def test_the_usual_names_of_logs(read, header):
    assert read(f"{header}\n501,A1,2024-01-31\n") == [("501", "A1", None, DAY)]


def test_a_column_of_ones_is_implicit_feedback(read, put):
    content = "user,item,rating\na,x,1\nb,x,1.0\n"
    assert read_ratings([put(content)]).scale is None
    assert [row[2] for row in read(content) + read(content, Scale(1, 5))] == [None, None, 1, 1]


@pytest.mark.parametrize(("up", "down"), [("1", "0"), ("True", "False"), ("up", "down"), ("yes", "no")])
def test_thumbs_get_a_question_whose_answer_keeps_them(read, refusal, up, down):
    content = f"user,item,verdict\na,x,{up}\na,y,{down}\n"
    assert "--columns rating='verdict' with --scale 0:1" in refusal(content)
    assert [row[2] for row in read(content, Scale(0, 1), columns="rating=verdict")] == [1, 0]


@pytest.mark.parametrize(
    "column", ["vote\n1\n-1", "liked\n1\n1", "Score100\n85\n40", "reaction\nlike\ndislike"]
)
def test_other_feedback_gets_a_question_too(refusal, column):
    name, first, second = column.split("\n")
    assert f"rating='{name}'" in refusal(f"user,item,{name}\na,x,{first}\na,y,{second}\n")


def test_ids_written_with_a_point_are_whole_numbers(read, refusal):
    content = "user,item\n12.0,1.0\n13.0,1.5\n"
    assert [row[:2] for row in read(content)] == [("12", "1.0"), ("13", "1.5")]
    assert read(content, columns="user,item")[0][0] == "12.0"
    assert "but not all" in refusal("user,item\nann,a\n" + "".join(f"{n}.0,a\n" for n in range(20)))


def test_a_store_that_holds_ids_with_a_point_keeps_them(store, put):
    book = store.domains.put("book", None)
    store.ratings.write([Rating("11.0", "book", "7")])
    import_ratings(store, "book", [put("user,item\n12.0,7.0\n")])
    import_items(store, "book", [put("item,title\n7.0,Emma\n")], ReadOptions())
    assert (store.ratings.users(book), store.items.names(book)) == (["11.0", "12.0"], ["7"])


@pytest.fixture
def folder(tmp_path, put):
    def folder(files):
        for name, content in files.items():
            (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
            put(content, f"out/{name}")
        return tmp_path / "out"

    return folder


def test_a_folder_is_one_table(folder):
    header = "user,item,rating,date\n"
    files = {"_SUCCESS": "", ".a.crc": "x", "_temporary/0.csv": "x", "README.md": "Hello", "0.csv": ""}
    files |= {"1.csv": f"{header}a,x,5,01/02/2024\n", "2.csv.gz": gzip.compress(b""), "3.csv": header}
    found = read_ratings([folder(files | {"4.csv": f"{header}b,y,4,31/01/2024\n"})])
    assert found.table.users.to_pylist() == ["a", "b"]
    assert found.table.entries.times[0] - found.table.entries.times[1] == 86_400 * 10**6
    with pytest.raises(InvalidError, match=r"line 2 of 5\.csv: The rating"):
        read_ratings([folder({"5.csv": f"{header}b,y,bad,\n"})])
    with pytest.raises(InvalidError, match=r"5\.csv has other columns"):
        read_ratings([folder({"5.csv": "user,item\nb,y\n"})])


def test_folders_names_give_columns(folder, tmp_path):
    frame = pd.DataFrame({"user": ["a", "b"], "item": ["x/1", "y"], "rating": [5, 4], "date": "2024-01-31"})
    frame.to_parquet(tmp_path / "parts", partition_cols=["item", "date"])
    text = folder({"date=2024-01-31/item=x%2F1/0.csv": "a,5\n", "date=2024-01-31/item=y/0.csv": "b,4\n"})
    for table in (read_ratings([each]).table for each in (tmp_path / "parts", text)):
        assert (table.items.to_pylist(), table.entries.values.tolist()) == (["x/1", "y"], [5, 4])
        assert set(table.entries.times) == {DAY.timestamp() * 10**6}


@pytest.mark.parametrize(
    ("name", "cause"), [("_SUCCESS", "no file with data"), ("_delta_log/0.json", "Delta")]
)
def test_a_folder_that_cannot_be_read(folder, name, cause):
    with pytest.raises(InvalidError, match=cause):
        read_ratings([folder({name: "{}"})])
