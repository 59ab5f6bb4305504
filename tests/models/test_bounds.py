"""The bounds that spare the search most scores: each must hold everywhere, and be close enough to help."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models import Rows
from cdlcca_models.kernels.screen import Screen
from cdlcca_models.ranking import search
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Ranker
from cdlcca_models.ranking.sketch import Sketch
from tests.models import reference
from tests.support.matrices import random_rows


def uneven(random, count, width):
    """Rows and columns of very different sizes, and some of zeros."""
    sizes = random.lognormal(0, 3, (count, 1)) * random.lognormal(0, 3, width)
    sizes *= (random.random((count, 1)) < 0.9) * (random.random(width) < 0.9)
    return (random.standard_normal((count, width)) * sizes).astype(np.float32)


@given(st.integers(0, 60), st.integers(0, 200), st.integers(0, 999))
def test_a_screen_is_within_half_a_level_of_its_rows(count, width, seed):
    rows = uneven(np.random.default_rng(seed), count, width)
    screen = Screen.of(rows)
    levels = rows.astype(float) / screen.row_scales[:, None] / screen.column_scales
    assert_allclose(screen.levels, levels, atol=0.501, rtol=0)
    assert_array_equal(np.abs(screen.levels).max(1, initial=0), 127 * rows.any(1))


@pytest.mark.parametrize("width", [1, 7, 193, 1500])
def test_items_that_differ_by_less_than_a_level_are_ranked_exactly(width):
    """All terms of a sum have one sign, so the widest would overflow 32 bits with a query of full size."""
    random = np.random.default_rng(width)
    rows = (1 + random.integers(0, 8, (300, width)) / 1024).astype(np.float32)
    vectors = np.float32([np.ones(width), -np.ones(width), random.integers(-2, 3, width)])
    ranker = Ranker.build({"a": DenseDecoder.whole(rows)}, 0)
    items, _ = ranker.top(vectors, [], Rows.empty(3), 10, ranker.known)
    assert_array_equal(items, np.argsort(-vectors.astype(float) @ rows.T, kind="stable")[:, :10])


@settings(max_examples=12)
@given(st.integers(1, 300), st.integers(1, 80), st.integers(0, 999))
def test_a_sketch_is_never_below_a_score(count, width, seed):
    random = np.random.default_rng(seed)
    vectors, rows = uneven(random, count, width), uneven(random, 1100, width)
    sketch = Sketch.of(vectors, rows)
    assert (sketch.vectors @ sketch.rows.T >= vectors @ rows.T).all()


def test_a_sketch_is_close_where_a_few_axes_hold_the_rows_whatever_their_units():
    random = np.random.default_rng(0)
    axes, units = random.normal(size=(20, 150)), random.lognormal(0, 2, 150)
    vectors, rows = (random.normal(size=(2, 400, 20)) @ axes * [[units], [1 / units]]).astype(np.float32)
    sketch, scores = Sketch.of(vectors, rows), vectors @ rows.T
    assert (sketch.vectors @ sketch.rows.T - scores).max() < 0.05 * scores.std()


@pytest.mark.parametrize("steepness", [0, 0.5])
def test_many_users_get_the_lists_that_each_gets_alone(steepness, monkeypatch):
    random, size, count, sketches = np.random.default_rng(0), 3000, 400, []
    monkeypatch.setattr(search.Sketch, "of", lambda *both, of=Sketch.of: sketches.append(1) or of(*both))
    rows = random.normal(size=(size, 60)) * np.arange(1, size + 1)[:, None] ** -steepness
    rows, vectors = rows.astype(np.float32), random.standard_normal((count, 60), np.float32)
    links, features = random_rows(40, size, 0.01), random_rows(count, 40, 0.1, 1)
    links, seen = links.with_values(links.values / 4 - 0.5), random_rows(count, size, 0.05, 2)
    ranker = Ranker.build({"a": DenseDecoder.whole(rows), "b": links}, 0)
    allowed = random.random(size) < 0.8
    items, scores = ranker.top(vectors, [features], seen, 10, allowed)
    assert sketches

    expected = np.where(allowed, reference.all_scores(rows, [links], vectors, [features]), -np.inf)
    expected[seen.owners, seen.items] = -np.inf
    assert_array_equal(items, np.argsort(-expected, kind="stable")[:, :10])
    for user in np.arange(0, count, 20)[:, None]:
        alone = ranker.top(vectors[user], [features.take(user)], seen.take(user), 10, allowed)
        assert_array_equal(alone, (items[user], scores[user]))


@pytest.mark.parametrize("size", [0, 31, 32, 33, 64])
def test_links_to_an_item_with_no_row_list_nothing(size):
    rows = np.full((size, 1), -1, np.float32)
    links = Rows.single(np.int32([size, size + 1, size]), np.float32([1, 1, 1]))
    ranker = Ranker.build({"a": DenseDecoder.whole(rows), "b": links}, size + 2)
    features, anything = Rows.single(np.int32([0]), np.float32([1])), np.ones(size + 2, bool)
    items, _ = ranker.top(np.ones((1, 1), np.float32), [features], Rows.empty(1), size + 1, anything)
    assert items[0].tolist() == [*range(size), -1]
