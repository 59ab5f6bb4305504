"""The paper's section 3.2: who is tested, on whom settings are chosen, and what an algorithm may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData, shared_users
from cdlcca_models.kernels.arrays import Positions
from cdlcca_trainer.measuring.splits import Fold, make_fold

VALIDATION_SHARE = 0.15  # of the shared users
# These bound the time that large data takes. They are the same for every algorithm.
MOST_RATINGS_FOR_CHOOSING = 3_000_000
MOST_USERS_RANKED = 2500  # in a fold


@dataclass(frozen=True)
class Protocol:
    folds: int = 5
    seed: int = 0
    settings: Mapping[str, float] = field(default_factory=dict)  # CD-LCCA's, which are then not chosen


@dataclass(frozen=True)
class Question:
    """All that an algorithm is given. The ratings that it will be judged on are not among it."""

    source: DomainData
    target: DomainData  # without the users
    users: Positions
    revealed: Rows  # a fifth of their target ratings


@dataclass(frozen=True)
class Exam:
    source: DomainData
    fold: Fold
    ranked: Positions  # those of the fold's users whose lists are judged

    @classmethod
    def of(
        cls, source: DomainData, target: DomainData, users: Positions, random: np.random.Generator
    ) -> Self:
        ranked = np.sort(random.permutation(len(users))[:MOST_USERS_RANKED])
        return cls(source, make_fold([source], target, np.sort(users), random), ranked)

    @property
    def question(self) -> Question:
        fold = self.fold
        return Question(self.source, fold.target, fold.users, fold.warm.ratings[fold.target.name])


def split(source: DomainData, target: DomainData, protocol: Protocol, number: int) -> tuple[Exam, Exam]:
    """One fold's validation and test. The validation is made from what the test leaves for training."""
    (shared,) = shared_users(source, target).collect(np.asarray)
    shared = np.random.default_rng(protocol.seed).permutation(shared)
    tested = np.arange(len(shared)) % protocol.folds == number
    random = np.random.default_rng([protocol.seed, 1 + number])
    test = Exam.of(source, target, shared[tested], random)

    rest = random.permutation(shared[~tested])[: int(np.ceil(VALIDATION_SHARE * len(shared)))]
    return _validation(source, test.fold.target, rest, random), test


def _validation(
    source: DomainData, target: DomainData, users: Positions, random: np.random.Generator
) -> Exam:
    share = MOST_RATINGS_FOR_CHOOSING / (source.size + target.size)
    if share < 1:
        left_out = np.flatnonzero(random.random(target.ratings.sum(len)) > share)
        source, target = source.without(left_out), target.without(left_out)
        users = users[~np.isin(users, left_out)]
    return Exam.of(source, target, users[:MOST_USERS_RANKED], random)
