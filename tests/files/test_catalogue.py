import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cdlcca_store import InvalidError
from cdlcca_store.files.catalogue import read_catalogue
from cdlcca_store.files.opening import ReadOptions
from tests.support.workbooks import workbook

HEAT = {"domain": "film", "item": "06", "title": "Heat, The", "categories": ["Crime", "Drama"]}
pq.write_table(
    pa.table({"id": ["06"], "name": ["Heat, The"], "tags": [["Crime", "Drama"]]}), PARQUET := io.BytesIO()
)


@pytest.fixture
def catalogue(put):
    return lambda content, **options: read_catalogue(put(content), "film", ReadOptions(**options))[0]


@pytest.mark.parametrize(
    "content",
    [
        'movieId,title,genres\n06,"Heat, The",Crime|Drama\n',
        "06::Heat, The::Crime|Drama\n",
        "item_id:token\tmovie_title:token_seq\tclass:token_seq\n06\tHeat, The\tCrime Drama\n",
        "Films;;;\nSKU;Name;Category;Hidden\n06;Heat, The; Crime | Drama |Crime;\n",
        '{"asin": "06", "title": "Heat, The", "categories": [["Crime"], ["Drama"]]}',
        PARQUET.getvalue(),
        workbook(Films=[["item", "title", "categories"], ["06", "Heat, The", "Crime|Drama"]]),
    ],
    ids=["movielens", "movielens 1m", "recbole", "excel", "amazon", "parquet", "xlsx"],
)
def test_a_catalogue(catalogue, content):
    assert catalogue(content) == [HEAT]


def test_a_title_is_not_taken_for_a_header(catalogue):
    assert [each["title"] for each in catalogue("1::Heat::Crime\n2::Movie::Comedy\n3::1917::War\n")] == [
        "Heat",
        "Movie",
        "1917",
    ]


def test_hidden_flags(catalogue):
    updates = catalogue("item,hidden\na,TRUE\nb,0\nc,\nd,yes\ne,FALSCH\n")
    assert [each.get("hidden") for each in updates] == [True, False, None, True, False]


@pytest.mark.parametrize(
    "row", ["b,Dune,maybe", ",Dune,", "End", "Total,,0", "b,Du\0ne,", f"b,{'x' * 2001},"], ids=range(6)
)
def test_a_bad_item(catalogue, row):
    content = f"item,title,hidden\na,Emma,\n{row}\n"
    with pytest.raises(InvalidError, match="line 3"):
        catalogue(content)
    assert len(catalogue(content, skip_bad_rows=True)) == 1


def genres(catalogue, *cells, **options):
    rows = "".join(f"i{number}\t{cell}\n" for number, cell in enumerate(cells))
    return [each["categories"] for each in catalogue(f"item\tgenre\n{rows}", **options)]


@pytest.mark.parametrize("separator", [", ", ",", ";", "|"])
def test_categories_that_recur_are_split(catalogue, separator):
    lists = [["Drama", "Science Fiction"], ["Drama"], ["Action", "Drama"]]
    assert genres(catalogue, *map(separator.join, lists)) == lists


@pytest.mark.parametrize(
    "names",
    [
        ["Clothing, Shoes & Jewelry", "Books", "Home & Garden"],
        ["Science Fiction", "Historical Fiction", "True Crime"],
        ["Fiction", "Science Fiction", "Poetry"],
    ],
)
def test_names_with_commas_or_spaces_stay_whole(catalogue, names):
    assert genres(catalogue, *names) == [[name] for name in names]


@pytest.mark.parametrize(("cells", "separator"), [(["Crime Drama", "Drama"], " "), (["Crime,Drama"], ",")])
def test_categories_that_read_either_way_get_a_question(catalogue, cells, separator):
    with pytest.raises(InvalidError, match=f"--category-separator '{separator}'"):
        genres(catalogue, *cells)
    assert genres(catalogue, *cells, category_separator=separator)[0] == ["Crime", "Drama"]
    assert genres(catalogue, *cells, category_separator="|")[0] == cells[:1]
