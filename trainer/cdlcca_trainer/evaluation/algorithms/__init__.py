"""The algorithms that are compared, by the names that results give them."""

from cdlcca_trainer.evaluation.algorithms.contract import Algorithm
from cdlcca_trainer.evaluation.algorithms.factorisation import Factorisation
from cdlcca_trainer.evaluation.algorithms.literal import LiteralEquation
from cdlcca_trainer.evaluation.algorithms.plain import ItemMeans, MostPopular
from cdlcca_trainer.evaluation.algorithms.served import Served
from cdlcca_trainer.evaluation.algorithms.truncation import Truncation
from cdlcca_trainer.evaluation.names import CD_SVD, ITEM_MEANS, LITERAL, OURS, POPULARITY, SD_SVD
from cdlcca_trainer.evaluation.protocol import EvaluationProtocol


def algorithms(protocol: EvaluationProtocol, rated: bool) -> dict[str, Algorithm]:
    """Returns the algorithms to compare under a `protocol`, by name. `rated` is false with no scale."""
    svd = Factorisation if rated else Truncation
    return {
        OURS: Served(protocol),
        CD_SVD: svd(True, protocol.seed),
        SD_SVD: svd(False, protocol.seed),
        **({ITEM_MEANS: ItemMeans()} if rated else {}),
        POPULARITY: MostPopular(),
        LITERAL: LiteralEquation(protocol.seed),
    }
