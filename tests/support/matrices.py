"""Ratings as arrays, for tests of the mathematics, and the way to SciPy and back."""

import numpy as np
from scipy import sparse

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.terms.term import FitInputs
from cdlcca_trainer.demo.synthetic import Population


def to_rows(matrix):
    matrix = sparse.csr_array(matrix)
    matrix.sort_indices()
    return Rows(
        matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32)
    )


def to_scipy(rows, width):
    return sparse.csr_array((rows.values.astype(float), rows.items, rows.indptr), (len(rows), width))


def random_rows(users, items, density, seed=0):
    """Stars from 1 to 5."""
    random = np.random.default_rng(seed)
    return to_rows(random.integers(1, 6, (users, items)) * (random.random((users, items)) < density))


def domain(name, matrix, scale=(1.0, 5.0)):
    rows = to_rows(matrix)
    if scale is None:
        rows = rows.with_values(np.full_like(rows.values, np.nan))
    return DomainData.here(name, sum(name.encode()), rows, np.shape(matrix)[1], scale)


def unweighted_model(sources, target, settings):
    """One fit under the default weights, with nobody held out."""
    fitted = FittedTerms.fit(FitInputs(sources, target, settings))
    return fitted.model(fitted.default_weights())


def synthetic(name, users=900, items=240, each=20, reach=1.0):
    """A users × items array. The same row is the same person, whatever the name."""
    sample = Population(users).rate(name, items, int(users * each * reach), reach)
    matrix = np.zeros((users, items))
    matrix[sample.users, sample.items] = sample.ratings
    return matrix
