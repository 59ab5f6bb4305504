"""CD-LCCA on data frames and sparse matrices, with no server or database."""

from cdlcca.estimator.estimator import CDLCCA, NotFittedError
from cdlcca.estimator.factors import Factors

__all__ = ["CDLCCA", "Factors", "NotFittedError"]
