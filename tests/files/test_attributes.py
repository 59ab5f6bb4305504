"""A catalogue's other columns, and the way out and back in."""

import io
import json

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cdlcca_store import InvalidError
from cdlcca_store.files.catalogue import read_catalogue
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.items.transfer import export_items, import_items
from tests.support.items import listed
from tests.support.workbooks import workbook

RECORDS = [
    {"sku": "a", "description": "Soft.", "Brand": "NA", "price": 9.99, "used": True, "region": "EU|UK"},
    {"sku": "b", "description": None, "Brand": "Acme", "price": 20, "used": None, "region": "US"},
]
FRAME = pd.DataFrame(RECORDS)
FRAME.astype({"price": "float32"}).assign(region=[["EU", "UK"], ["US"]]).to_parquet(PARQUET := io.BytesIO())


def attributes(put, content, **options):
    return [
        each.get("attributes") for each in read_catalogue(put(content), "shop", ReadOptions(**options))[0]
    ]


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(),
        FRAME.to_csv(sep=";", decimal=",").replace("True", "WAHR"),
        FRAME.assign(region=[["EU", "UK"], ["US"]]).to_csv(),
        "\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps({"sku": each["sku"], "attributes": each}) for each in RECORDS),
        PARQUET.getvalue(),
        workbook(Feed=[list(RECORDS[0]), *(list(each.values()) for each in RECORDS)]),
    ],
    ids=["pandas", "german excel", "printed lists", "json", "json as posted", "parquet", "xlsx"],
)
def test_every_other_column_is_a_typed_attribute(put, content):
    first, second = read_catalogue(put(content), "shop", ReadOptions())[0]
    assert first["description"] == "Soft."
    assert first["attributes"] == {"Brand": "NA", "price": 9.99, "used": True, "region": ["EU", "UK"]}
    assert second["attributes"] == {"Brand": "Acme", "price": 20, "region": ["US"]}


@pytest.mark.parametrize(
    ("cells", "values", "said"),
    [
        (["3", "N/A", "-1.50"], [3, None, -1.5], "a number"),
        (["1,250.50", "12"], [1250.5, 12], "a number"),
        (["1.250,50", "12,5"], [1250.5, 12.5], "a number"),
        (["1,250", "12"], [1250, 12], "with '1,250' read as 1250"),
        (["$7", "($1.50)", "−2", "3-", "\uff14", "#DIV/0!"], [7, -1.5, -2, -3, 4, None], "a number"),
        (["12,50 EUR", "1 200,00 EUR"], [12.5, 1200], "a number"),
        (["$7", "€7"], ["$7", "€7"], "text"),
        (["8", "XL"], ["8", "XL"], "'XL' among its numbers"),
        (["01234", "98765"], ["01234", "98765"], "text"),
        (["+4930", "12E3", "1" * 16, "'90s"], ["+4930", "12E3", "1" * 16, "'90s"], "text"),
    ],
)
def test_a_column_has_one_type_and_the_import_says_which(put, cells, values, said):
    content = "item\tv\n" + "".join(f"i{n}\t{cell}\n" for n, cell in enumerate(cells))
    updates, understanding = read_catalogue(put(content), "shop", ReadOptions())
    assert [each.get("attributes", {}).get("v") for each in updates] == values
    assert said in str(understanding)


def test_one_columns_decimal_comma_settles_the_others(put):
    assert attributes(put, "item;price;stock\na;12,5;12.000\n") == [{"price": 12.5, "stock": 12_000}]
    assert attributes(put, "item;price;weight\na;12.5;12.000\n") == [{"price": 12.5, "weight": 12}]


@pytest.mark.usefixtures("small_blocks")
def test_a_type_and_a_key_far_down_count(put):
    assert attributes(put, "item,size\n" + "a,8\n" * 200 + "b,XL\n")[0] == {"size": "8"}
    late = (
        '{"item": "a", "stock": 1}\n' * 50 + '{"item": "b", "name": "B", "colour": "red", "rank": {"a": 1}}'
    )
    assert attributes(put, late)[-2:] == [{"stock": 1}, {"colour": "red"}]


def test_too_many_or_too_long_attributes_name_the_flag_that_chooses_some(put):
    wide = "item," + ",".join(f"c{n}" for n in range(999)) + "\na" + ",1" * 999
    for content in (wide, f"item,c7,html\na,1,{'x' * 5000}", "item,c7,size,Size\na,1,2,3"):
        with pytest.raises(InvalidError, match="--attributes"):
            attributes(put, content)
        assert attributes(put, content, attributes="C7") == [{"c7": 1}]
        assert attributes(put, content, attributes="none") == [None]
    with pytest.raises(InvalidError, match="'stok'"):
        attributes(put, wide, attributes="stok")


TEXTS = st.sampled_from(
    [
        "7",
        "-7",
        "007",
        "'7",
        "1,250",
        "$7",
        "7 EUR",
        "(7)",
        "true",
        "NA",
        "a|b",
        "['a']",
        "=1",
        "a\\",
        'x,"y"\nz',
    ]
)
LISTS = st.lists(TEXTS, min_size=1, max_size=2, unique=True)
COLUMNS = st.sampled_from([TEXTS, LISTS, st.booleans(), st.integers(-(10**14), 10**14), st.floats(-1e9, 1e9)])


@pytest.mark.parametrize("name", ["items.csv", "items.parquet"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_an_export_reads_back_the_same(embedded, tmp_path, name, data):
    columns = data.draw(st.dictionaries(st.sampled_from(["item_id", "genre", "-a, b"]), COLUMNS))
    fields = {
        "title": TEXTS,
        "description": TEXTS,
        "categories": st.lists(st.sampled_from(["Drama", "Drama, Noir", "a|b", "Noir Drama"])),
        "hidden": st.booleans(),
        "attributes": st.fixed_dictionaries({}, optional=columns),
    }
    described = data.draw(st.lists(st.fixed_dictionaries({}, optional=fields), min_size=1, max_size=3))
    first, copy = (embedded.domains.put(f"d{len(embedded.domains.all())}", None) for _ in range(2))
    embedded.items.update({"domain": first.name, "item": f"={n}", **each} for n, each in enumerate(described))
    assert export_items(embedded, first.name, tmp_path / name) == len(described)
    import_items(embedded, copy.name, [tmp_path / name], ReadOptions())
    assert listed(embedded, copy) == listed(embedded, first)
