"""SD-SVD and CD-SVD for a target with no ratings to fit: a truncated SVD of who has which item."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from cdlcca_models import Rows
from cdlcca_trainer.evaluation.algorithms.contract import Algorithm, Choice, FactorPredictions, Fit
from cdlcca_trainer.evaluation.protocol import TrainSet


class Truncation(Algorithm):
    """A truncated SVD of who has which item: CD-SVD if it is `with_source`, and otherwise SD-SVD."""

    grid = tuple({"factors": count} for count in (4, 16, 64))

    def __init__(self, with_source: bool, seed: int) -> None:
        self._with_source, self._seed = with_source, seed

    def fit(self, train: TrainSet, choice: Choice) -> Fit:
        """Fits to `train` under `choice`, and projects each user's row on the leading singular vectors."""
        target = train.target
        domains = [target, train.source][: 1 + self._with_source]
        matrix = sparse.hstack(
            [_marks(each.ratings.together(Rows.join), each.width) for each in domains]
        ).tocsr()
        rank = min(choice["factors"], min(matrix.shape) - 1)
        vectors = (
            svds(matrix, rank, rng=self._seed)[2].T if rank else np.zeros((matrix.shape[1], 0), np.float32)
        )

        items, cold = vectors[: target.width], matrix[train.users] @ vectors
        warm = cold + _marks(train.revealed, target.width) @ items
        ties = target.raters * np.float32(1e-9)  # a user with an empty row gets the popular list
        return Fit(FactorPredictions(train, ties, warm, items), FactorPredictions(train, ties, cold, items))


def _marks(rows: Rows, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones_like(rows.values), rows.items, rows.indptr), (len(rows), width))
