"""The small optimisers, beside SciPy's."""

import numpy as np
import pytest
from scipy.optimize import minimize, nnls

from cdlcca_trainer.fitting.optimisation import bounded_minimum, non_negative_minimum


@pytest.mark.parametrize("spread", [1, 0.01])
def test_the_non_negative_minimum_is_scipys(spread):
    rng = np.random.default_rng(0)
    for size in rng.integers(1, 30, 100):
        columns = rng.normal(size=(40, 1)) + spread * rng.normal(size=(40, size))
        wanted = rng.normal(size=40)
        found = non_negative_minimum(columns.T @ columns, columns.T @ wanted)
        assert found == pytest.approx(nnls(columns, wanted)[0], rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_the_bounded_minimum_is_scipys(seed):
    rng = np.random.default_rng(seed)
    rows, least = 3 * rng.normal(size=(50, 6)), np.array([-np.inf, -np.inf, -np.inf, 0, 0.3, -0.1])

    def loss(point):
        return np.logaddexp(0, rows @ point).sum() + point @ point / 20

    def derivatives(point):
        chances = (1 + np.tanh(rows @ point / 2)) / 2
        return chances @ rows + point / 10, rows.T * chances * (1 - chances) @ rows + np.eye(6) / 10

    best = minimize(loss, np.ones(6), bounds=[(low, None) for low in least], tol=1e-12).x
    assert bounded_minimum(loss, derivatives, np.full(6, 5.0), least) == pytest.approx(best, abs=1e-3)
