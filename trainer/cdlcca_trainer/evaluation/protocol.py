"""The paper's section 3.2: who is tested, on whom settings are chosen, and what an algorithm may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData, shared_users
from cdlcca_models.kernels.arrays import Positions
from cdlcca_trainer.measuring.holdout import UserKFold, hold_out
from cdlcca_trainer.measuring.splits import Fold

VALIDATION_SHARE = 0.15  # of the shared users
# These bound the time that large data takes. They are the same for every algorithm.
MOST_RATINGS_FOR_CHOOSING = 3_000_000
MOST_USERS_RANKED = 2500  # in a fold


@dataclass(frozen=True)
class EvaluationProtocol:
    """How an evaluation is run: its folds, its seed, its split, and any settings that are fixed."""

    folds: int = 5
    seed: int = 0
    settings: Mapping[str, float] = field(default_factory=dict)  # CD-LCCA's, which are then not chosen
    split: Literal["users", "time"] | None = None  # By default, users, and time too where times help.


@dataclass(frozen=True)
class TrainSet:
    """All that an algorithm is given. The ratings that it will be judged on are not among it.

    Attributes:
        source: The source.
        target: The target, without the tested users.
        users: Their numbers.
        revealed: A fifth of their ratings in the target.
    """

    source: DomainData
    target: DomainData
    users: Positions
    revealed: Rows

    @classmethod
    def of(cls, fold: Fold) -> Self:
        """Returns what a `fold` lets be known."""
        return cls(fold.sources[0], fold.target, fold.warm.users, fold.warm.ratings[fold.target.name])


def split(
    source: DomainData, target: DomainData, protocol: EvaluationProtocol, number: int
) -> tuple[Fold, Fold]:
    """Makes one fold of a pair, and a validation fold from the users that it leaves to fit on.

    Args:
        source: The source.
        target: The target.
        protocol: The number of folds, and the seed.
        number: Which fold to make.

    Returns:
        The validation fold and the test fold.
    """
    (test,) = UserKFold(protocol.folds, number, protocol.seed).split([source], target)
    random, target = np.random.default_rng([protocol.seed, 1 + number, 1]), test.target
    (rest,) = shared_users(source, target).collect(np.asarray)
    users = random.permutation(rest)[: int(np.ceil(VALIDATION_SHARE * (len(rest) + len(test.cold))))]
    if (share := MOST_RATINGS_FOR_CHOOSING / (source.size + target.size)) < 1:
        left_out = np.flatnonzero(random.random(target.ratings.sum(len)) > share)
        source, target = source.without(left_out), target.without(left_out)
        users = users[~np.isin(users, left_out)]
    return hold_out([source], target, np.sort(users[:MOST_USERS_RANKED]), random), test
