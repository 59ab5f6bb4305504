"""The mathematics and the model's file format: arrays in, arrays out.

These names are all that serving needs. A fit starts at `fitted_terms.FittedTerms`.
"""

from cdlcca_models.data.interactions import Interactions
from cdlcca_models.format.files import DamagedModelError
from cdlcca_models.kernels.arrays import NO_ITEM
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.model import Explanation, Model, Reason
from cdlcca_models.users import UserVectors

__all__ = [
    "NO_ITEM",
    "DamagedModelError",
    "Explanation",
    "Interactions",
    "Model",
    "Reason",
    "Rows",
    "UserVectors",
]
