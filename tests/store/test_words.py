from datetime import UTC, datetime

import pytest

from cdlcca_store import InvalidError, Scale
from cdlcca_store.ids import check_domain_name, clean_id
from cdlcca_store.times import parse_time


@pytest.mark.parametrize(
    ("given", "stored"), [(7, "7"), ("007", "007"), ("\xa0a b ", "a b"), ("👩\u200d🎨", "👩\u200d🎨")]
)
def test_an_id(given, stored):
    assert clean_id(given) == stored


@pytest.mark.parametrize(
    "given", ["", " ", "x" * 257, "a\n", "a\x85b", "\ud800", True, 1.0, None], ids=range(9)
)
def test_not_an_id(given):
    with pytest.raises(InvalidError):
        clean_id(given)


@pytest.mark.parametrize("name", ["", "Book", "a b", "a/b", "a\n", "x" * 65])
def test_not_a_domain_name(name):
    with pytest.raises(InvalidError):
        check_domain_name(name)


def test_a_scale():
    assert [Scale.parse(text) for text in ("0.5:5", "-10:10", "None")] == [
        Scale(0.5, 5),
        Scale(-10, 10),
        None,
    ]


@pytest.mark.parametrize("text", ["5", "1-5", "5:1", "1:1", "1:inf", "nan:5", "1:5:10"])
def test_not_a_scale(text):
    with pytest.raises(InvalidError):
        Scale.parse(text)


@pytest.mark.parametrize(
    "given", [1_600_000_000, 1.6e12, "1600000000", "2020-09-13T14:26:40+02:00", "2020-09-13 12:26:40"]
)
def test_a_time(given):
    assert parse_time(given) == datetime(2020, 9, 13, 12, 26, 40, tzinfo=UTC)


@pytest.mark.parametrize(
    "given",
    ["soon", True, float("nan"), 10**400, -1e18, "2999-01-01", "0001-01-01T00:00+05:00", []],
    ids=range(8),
)
def test_not_a_time(given):
    with pytest.raises(InvalidError):
        parse_time(given)
