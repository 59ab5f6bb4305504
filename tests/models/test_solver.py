"""The solver against dense, exact CCA, and the factored map against the paper's equation 4."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cdlcca_models.cca import lcca, schedule
from cdlcca_models.cca.composite import CompositeMap
from cdlcca_models.cca.operand import Centred
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.blocks import LocalBlocks
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.cca_map import fit_cross, fit_own
from cdlcca_models.terms.term import FitInputs
from tests.models import reference
from tests.support.matrices import domain, synthetic, to_rows

BOOKS, MUSIC = synthetic("book", 500, 60, 12), synthetic("music", 500, 50, 10)


def plain(matrix):
    return Weighting(1.0, 0.3, 3.5, 0.5, 0.0, np.ones(matrix.shape[1], np.float32)), LocalBlocks(
        to_rows(matrix)
    )


def solve(x, y, components, ridge, sweeps):
    return lcca.solve(Centred(*plain(x)), Centred(*plain(y)), components, ridge, sweeps, seed=0)


@pytest.mark.parametrize("ridge", [3.0, 1e-4])
def test_many_sweeps_reach_exact_cca(ridge):
    """As the ridge vanishes, that is CCA itself."""
    x, y = reference.centred(*plain(BOOKS)), reference.centred(*plain(MUSIC))
    source, target, correlations = reference.exact_cca(x, y, 6, ridge if ridge > 1 else 0)
    found = solve(BOOKS, MUSIC, 6, ridge, sweeps=400)
    signs = np.sign((found.source_weights * source).sum(0))
    assert_allclose(found.correlations, correlations, atol=1e-5 if ridge > 1 else 1e-4)
    assert_allclose(found.source_variates.part * signs, x @ source, atol=1e-3)
    assert_allclose(y @ found.target_weights * signs, y @ target, atol=1e-3)


def test_the_constraints_hold_after_any_number_of_sweeps():
    x, y = reference.centred(*plain(BOOKS)), reference.centred(*plain(MUSIC))
    found = solve(BOOKS, MUSIC, 8, 3.0, sweeps=1)
    a, b = found.source_weights, found.target_weights
    assert_allclose(a.T @ (x.T @ x + 3 * np.eye(60)) @ a, np.eye(8), atol=1e-4)
    assert_allclose(b.T @ (y.T @ y + 3 * np.eye(50)) @ b, np.eye(8), atol=1e-4)
    assert_allclose(a.T @ x.T @ y @ b, np.diag(found.correlations), atol=1e-4)


def test_over_relaxed_sweeps_get_further_than_plain_ones(monkeypatch):
    books, music = synthetic("book", users=2000), synthetic("music", users=2000)
    relaxed = solve(books, music, 16, 3.0, sweeps=2)
    monkeypatch.setattr(lcca, "_OVER_RELAXATION", 1)
    assert relaxed.correlations.sum() > solve(books, music, 16, 3.0, sweeps=2).correlations.sum()


def test_a_warm_start_goes_on_from_where_a_fit_stopped():
    first = solve(BOOKS, MUSIC, 6, 3.0, sweeps=3)
    x, y = Centred(*plain(BOOKS)), Centred(*plain(MUSIC))
    again = schedule.solve(x, y, 6, 3.0, FitSettings(), start=first)
    assert again.correlations.sum() > first.correlations.sum()


def test_a_start_on_a_sample_ends_close_to_sweeps_on_everyone(monkeypatch):
    monkeypatch.setattr("cdlcca_models.data.sampling._MOST_ITEMS", 150)
    x, y = (Centred(*plain(synthetic(name, users=5000))) for name in ("book", "music"))
    whole, sampled = (schedule.solve(x, y, 7, 3.0, FitSettings(sample_ratings=n)) for n in (10**9, 15_000))
    assert 0.95 < sampled.correlations.sum() / whole.correlations.sum() != 1
    assert np.linalg.norm(sampled.source_weights, axis=1).all()


def test_the_two_factors_multiply_out_to_equation_4():
    """With the decoder's Y weighted as the fit's is, the stored map is the paper's, up to Y's scale."""
    settings = FitSettings(
        components=5, sweeps=400, own_components=0, least_raters=1, tilt=0,
        target_liking=0.3, target_user_power=0.25, target_item_power=0, decoder_liking=0.3,
    )  # fmt: skip
    books, music = domain("book", BOOKS), domain("music", MUSIC)
    inputs = FitInputs([books], music, settings)
    fit = fit_cross(books, fit_own(inputs), inputs)
    stored = CompositeMap(fit.encoder, fit.variants[0])

    x = reference.centred(books.weighting(0.15, 0.5, 0.25), books.ratings)
    y = reference.centred(music.weighting(0.3, 0.25, 0), music.ratings)
    m_wx, n_wy, p = reference.exact_cca(x, y, 5, settings.ridge)
    inverse = n_wy.T @ (y.T @ y + settings.ridge * np.eye(50))
    assert_allclose(inverse @ n_wy, np.eye(5), atol=1e-8)
    expected = x @ m_wx @ np.diag(p) @ inverse

    found = stored.encoder.encode(books.ratings.part) @ stored.decoder.T
    assert_allclose(found / np.linalg.norm(found), expected / np.linalg.norm(expected), atol=2e-5)


@pytest.mark.parametrize(
    ("x", "y", "rank"),
    [
        pytest.param(np.full((40, 5), 4), MUSIC[:40], 0, id="identical in the source"),
        pytest.param(BOOKS[:40], np.full((40, 5), 4), 0, id="identical in the target"),
        pytest.param(BOOKS[:1], MUSIC[:1], 0, id="one user"),
        pytest.param(BOOKS[:0], MUSIC[:0], 0, id="nobody"),
        pytest.param(BOOKS[:4], MUSIC[:4], 3, id="four users"),
        pytest.param(BOOKS[:, :2], MUSIC, 2, id="two items"),
        pytest.param(np.tile(BOOKS[:3], (50, 1)), np.tile(MUSIC[:3], (50, 1)), 2, id="three kinds of user"),
    ],
)
def test_the_components_shrink_to_the_rank_of_the_data(x, y, rank):
    found = solve(x, y, 64, 3.0, sweeps=4)
    assert found.source_weights.shape == (x.shape[1], rank)
    assert np.isfinite(found.source_weights).all()
    assert (np.diff(found.correlations) <= 0).all()


def test_the_order_of_the_items_does_not_matter():
    order = np.random.default_rng(0).permutation(50)
    one, other = solve(BOOKS, MUSIC, 4, 3.0, 4), solve(BOOKS, MUSIC[:, order], 4, 3.0, 4)
    assert_allclose(one.source_variates.part, other.source_variates.part, atol=1e-4)
