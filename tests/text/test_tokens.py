"""Tokens, vectors and likeness, each beside a plain reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdlcca_models import Rows
from cdlcca_models.text import Texts
from cdlcca_models.text.likeness import InvertedIndex, strongest
from cdlcca_models.text.regression import _RIDGE, _ridge
from cdlcca_models.text.tokens import tokenize
from cdlcca_models.text.vocabulary import TokenVocabulary
from tests.text.shop import texts


def tokens(text, field="titles"):
    return tokenize(texts({0: text}, field)).items.tolist()


def dense(rows, width):
    table = np.zeros((len(rows), width))
    table[rows.owners, rows.items] = rows.values
    return table


def random_vectors(count):
    random = np.random.default_rng(0)
    lines = {item: " ".join(map(str, random.integers(40, size=5))) for item in range(count)}
    found = tokenize(texts(lines, "descriptions"))
    vocabulary = TokenVocabulary.of([found])
    return vocabulary.vectors(found), len(vocabulary)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("CAFÉ, Straße!", "cafe strasse"),
        ("\uff2a\uff41\uff5a\uff5a cafe\u0301", "jazz cafe"),
        ('<p class="x">Low&nbsp;tide</p> https://example.com/a.png', "low tide"),
        ("東京2020", "東京 2020"),
    ],
)
def test_case_accents_and_markup_make_no_difference(written, plain):
    assert tokens(written) == tokens(plain) != []


def test_a_title_shares_tokens_with_other_forms_of_its_words():
    assert set(tokens("Gitarren")) & set(tokens("Bassgitarre"))
    assert not set(tokens("Gitarren")) & set(tokens("Trompete"))


def test_a_description_of_megabytes_counts_by_its_start():
    start = " ".join(f"word{number}" for number in range(1000))
    assert tokens(start + " more" * 1_000_000, "descriptions") == tokens(start, "descriptions")
    assert tokens("<a" * 1_000_000, "descriptions") == tokens("a", "descriptions")


@given(
    st.lists(
        st.tuples(*[st.text(st.characters(), max_size=30) | st.just("a " * 9 + "語" * 200)] * 3),
        min_size=1,
        max_size=4,
    )
)
def test_any_text_has_the_same_distinct_tokens_alone_as_in_a_batch(fields):
    titles, labels, descriptions = zip(*fields, strict=True)
    batch = Texts(np.arange(len(fields), dtype=np.int32), titles, [[each] for each in labels], descriptions)
    together = tokenize(batch)
    for row in range(len(fields)):
        alone = tokenize(batch.take(np.array([row]))).items.tolist()
        assert together.take([row]).items.tolist() == alone
        assert len(set(alone)) == len(alone)


def test_the_nearest_items_are_those_of_the_largest_cosines():
    vectors, width = random_vectors(200)
    codes = np.arange(200, dtype=np.int32) * 2
    items, likeness = InvertedIndex.of(codes, np.ones(200, np.float32), vectors, width, 200).nearest(
        vectors, 5, codes
    )

    cosines = dense(vectors, width) @ dense(vectors, width).T
    assert np.allclose(cosines.diagonal(), 1)
    np.fill_diagonal(cosines, 0)
    assert np.allclose(likeness, np.sort(-cosines)[:, :5] ** 2, atol=1e-5)
    assert np.allclose(likeness, np.take_along_axis(cosines, items // 2, 1) ** 2, atol=1e-5)


def test_a_long_row_keeps_its_strongest_entries():
    rows = Rows(np.array([0, 4, 5]), np.arange(5, dtype=np.int32), np.array([1, 3, 2, 2, 1], np.float32))
    assert strongest(rows, 2).items.tolist() == [1, 2, 4]


def test_the_regression_is_near_exact_ridge():
    vectors, width = random_vectors(200)
    x, y = dense(vectors, width), np.random.default_rng(1).standard_normal((200, 70), np.float32)
    assert np.allclose(
        _ridge(vectors, y), np.linalg.solve(x.T @ x + _RIDGE * np.eye(width), x.T @ y), atol=1e-3
    )
