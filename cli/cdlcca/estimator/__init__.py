"""CD-LCCA on data frames and sparse matrices, with no server or database."""

from cdlcca.estimator.base import NotFittedError
from cdlcca.estimator.estimator import CDLCCA
from cdlcca.estimator.factors import Factors
from cdlcca.estimator.mixed import recommend_mixed

__all__ = ["CDLCCA", "Factors", "NotFittedError", "recommend_mixed"]
