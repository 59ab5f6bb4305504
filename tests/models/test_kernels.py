"""Each compiled kernel against its plain reference, on one thread and, at the large size, on several."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models import NO_ITEM, Interactions, Rows
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.columns import column_counts, column_sums, transposed
from cdlcca_models.kernels.pairs import dense_at, dense_on
from cdlcca_models.kernels.regression import regress
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Ranker
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.neighbours import fit_neighbours
from tests.models import reference
from tests.support.matrices import domain, random_rows, synthetic, to_scipy

LARGE = (2500, 400, 0.3, 16)
shapes = st.tuples(st.integers(0, 30), st.integers(1, 90), st.sampled_from([0, 0.1, 0.9]), st.integers(0, 9))


def normal(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@given(shapes)
@example(LARGE)
@example((40, 90, 0.5, 2 * 64 + 2 * 16 + 2 * 4 + 3))
def test_products(shape):
    users, items, density, k = shape
    rows, right, left = random_rows(users, items, density), normal(items, k), normal(users, k)
    assert_allclose(rows.matmul(right), reference.matmul(rows, right), atol=1e-3)
    assert_allclose(
        rows.transpose_matmul(left, items), reference.transpose_matmul(rows, left, items), atol=2e-3
    )
    assert_allclose(dense_on(left, right, rows), (left @ right.T)[rows.owners, rows.items], atol=1e-4)
    places = np.random.default_rng(0).integers(items, size=(users, 40), dtype=np.int32)
    assert_allclose(dense_at(left, right, places), np.take_along_axis(left @ right.T, places, 1), atol=1e-4)


@given(shapes, st.floats(0, 1), st.sampled_from([0, 10]))
@example(LARGE, 0.5, 0)
def test_views(shape, power, padding):
    users, items, density, _ = shape
    rows = random_rows(users, items, density)
    rows.values[::7] = np.nan
    view = Weighting(1.0, 0.3, 3.5, power, padding, np.maximum(normal(items), 0))
    assert_allclose(to_scipy(view.weigh(rows)[0], items).toarray(), reference.weigh(view, rows), atol=1e-5)


@given(shapes)
@example(LARGE)
@example((20, 400, 0.9, 34))
def test_regressions(shape):
    users, items, density, k = shape
    rows, features, ridges = random_rows(users, items, density), normal(items, k + 1), 1 + normal(k + 1) ** 2
    assert_allclose(regress(rows, features, ridges), reference.regress(rows, features, ridges), atol=1e-4)


@given(shapes)
@example((4000, 400, 0.4, 0))
def test_selecting_and_transposing(shape):
    users, items, density, _ = shape
    rows = random_rows(users, items, density)
    dense, order = to_scipy(rows, items).toarray(), np.random.default_rng(0).permutation(users)[::2]
    assert_array_equal(to_scipy(rows.take(order), items).toarray(), dense[order])
    assert_array_equal(to_scipy(rows.where(rows.values > 2), items).toarray(), dense * (dense > 2))
    emptied = dense * ~np.isin(np.arange(users), order)[:, None]
    assert_array_equal(to_scipy(rows.without(order), items).toarray(), emptied)
    assert_array_equal(to_scipy(transposed(rows, items), users).toarray(), dense.T)
    assert_array_equal(column_counts(rows, items), (dense > 0).sum(0))
    assert_array_equal(column_sums(rows, items), [dense.sum(0), (dense**2).sum(0)])


def test_an_item_newer_than_the_model_is_ignored():
    rows = Rows.single(np.array([1, 3, 2_000_000_000], np.int32), np.array([2, 5, 5], np.float32))
    weights = normal(3, 4)
    assert_allclose(rows.matmul(weights), 2 * weights[[1]])
    entries, counts = Weighting(1.0, 0.0, 0.0, 0.5, 0.0, np.ones(3, np.float32)).weigh(rows)
    assert (entries.values.tolist(), counts.tolist()) == ([1, 0, 0], [1])


def test_a_row_or_a_code_out_of_range_is_an_error_and_not_a_crash():
    rows = random_rows(3, 9, 0.9)
    with pytest.raises(IndexError):
        rows.take(np.array([3]))
    with pytest.raises(IndexError):
        transposed(rows, 4)


@settings(max_examples=80)
@given(st.integers(1, 300), st.integers(0, 40), st.integers(0, 1000), st.booleans(), st.booleans())
def test_the_top_is_that_of_a_full_sort(size, k, seed, tied, live):
    """Norms are heavy-tailed, so that bounds do skip items. Small whole numbers make exact ties."""
    random = np.random.default_rng(seed)
    lengths = np.float32(1) / random.permutation(np.arange(1, size + 1, dtype=np.float32))[:, None]
    segments = [normal(size, width, seed=seed + width) * lengths for width in (1, 0, 5, 3)]
    vectors, allowed = normal(50, 9, seed=seed), random.random(size) < 0.8
    has = random.random((4, size)) < np.array([[0.9], [0.5], [0.5], [0.2]])
    vectors[::2, 1:6], has[0, 0], has[3, -1] = 0, True, True
    has[:3, size // 2 + 1 :] &= not live  # So the live term has items that are newer than the others.
    if tied:
        segments, vectors = [(8 * segment).round() for segment in segments], vectors.round()
    links = [random_rows(width, size, 0.02, seed + width) for width in (size, 7)]
    links = [each.with_values(each.values / 64) for each in links]
    features = [random_rows(50, len(each), 0.1, seed) for each in links]
    features, seen = (
        [each.with_values(each.values - 2) for each in features],
        random_rows(50, size, 0.1, seed + 1),
    )

    dense = [
        DenseDecoder(np.flatnonzero(some).astype(np.int32), rows[some])
        for some, rows in zip(has, segments, strict=True)
    ]
    fixed, changing = dict(zip("abcx", [*dense[:3], links[0]], strict=True)), {"d": dense[3], "y": links[1]}
    ranker = Ranker.build(fixed, 0).with_live(changing) if live else Ranker.build(fixed | changing, size)
    items, scores = ranker.top(vectors, features, seen, k, allowed)

    decoder = np.hstack([rows * some[:, None] for some, rows in zip(has, segments, strict=True)])
    expected = np.where(
        has.any(0) & allowed, reference.all_scores(decoder, links, vectors, features), -np.inf
    )
    expected[seen.owners, seen.items] = -np.inf
    expected = np.pad(expected, [(0, 0), (0, k)], constant_values=-np.inf)
    best = np.argsort(-expected, axis=1, kind="stable")[:, :k]
    best_scores = np.take_along_axis(expected, best, 1)
    assert_allclose(scores, best_scores, atol=1e-5)
    assert_array_equal(items, np.where(best_scores > -np.inf, best, NO_ITEM))
    assert_allclose(ranker.scores(vectors, features, items)[items >= 0], scores[items >= 0], atol=1e-5)


@given(st.integers(0, 99))
def test_times_and_events_stay_with_their_entries(seed):
    random, rows = np.random.default_rng(seed), random_rows(12, 9, 0.4, seed)
    whole = Interactions(
        rows.indptr, rows.items, rows.values, rows.items * np.int64(7), rows.values.astype("u1")
    )
    some = random.permutation(12)[:5]
    for part in (
        whole.take(some),
        whole.without(some),
        whole.where(rows.values > 2),
        Interactions.join([whole] * 2),
    ):
        assert_array_equal((part.times, part.events), (part.items * 7, part.values))
    assert_array_equal(Interactions.join([whole, rows]).events, np.r_[rows.values, 0 * rows.values])


def test_neighbours_are_the_most_alike_of_those_with_enough_common_raters():
    ratings = synthetic("music")
    rated = (ratings > 0).astype(float)
    links = fit_neighbours(domain("music", ratings), FitSettings(neighbours=5, target_liking=0))

    raters = np.maximum(rated.sum(0), 1)
    alike = rated.T @ (rated * np.maximum(rated.sum(1, keepdims=True), 1) ** -0.25)
    alike *= (rated.T @ rated >= 3) * (1 - np.eye(len(alike))) / np.sqrt(np.outer(raters, raters))
    found = to_scipy(links, len(alike)).toarray()
    found *= alike.max() / found.max()
    assert_allclose(found, alike * (found > 0), rtol=1e-4)
    assert_allclose(np.sort(found)[:, -5:], np.sort(alike)[:, -5:], rtol=1e-4)
