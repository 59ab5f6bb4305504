"""Splits by user: some users' ratings in the target are kept from a fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData, shared_users
from cdlcca_models.kernels.arrays import Doubles, Mask, Positions
from cdlcca_models.kernels.rng import user_uniforms
from cdlcca_trainer.measuring.metrics import FEW_USERS
from cdlcca_trainer.measuring.splits import Fold, Splitter, TestSet, liked_from

FOLDS = 5
_ENOUGH_USERS = 2500  # for each source
_MOST_RATINGS_REFITTED = 5_000_000  # over all folds, when there is more than one
_SPARE = 1.1  # Users are drawn at random, which may give fewer than are wanted.
_REVEALED_SHARE = 0.2


@dataclass(frozen=True)
class UserHoldout(Splitter):
    """Training's splitter: one fold where users are plenty, and up to five where they are scarce."""

    seed: int

    def split(self, sources: Sequence[DomainData], target: DomainData) -> list[Fold]:
        """Returns folds that hold out each user once at most."""
        if target.users < FEW_USERS:
            return []
        # Each source's shared users have a quota, so that a small source is measured as well as a large one.
        quotas = np.array([_ENOUGH_USERS] * len(sources) + [_ENOUGH_USERS // (4 if sources else 1)])
        users, groups = _shuffled_users(sources, target, _SPARE * FOLDS * quotas, self.seed)
        ratings, random = sum(domain.size for domain in [*sources, target]), np.random.default_rng(self.seed)
        folds = []
        for fold in range(min(FOLDS, max(1, _MOST_RATINGS_REFITTED // ratings))):
            fifth = slice(fold, None, FOLDS)
            chosen = [users[fifth][group[fifth]][:quota] for group, quota in zip(groups, quotas, strict=True)]
            folds.append(hold_out(sources, target, np.unique(np.concatenate(chosen)), random))
            quotas -= [len(found) for found in chosen]
            if not quotas[: max(len(sources), 1)].any():
                break
        return folds


@dataclass(frozen=True)
class UserKFold(Splitter):
    """The paper's splitter: the shared users of one pair fall into `folds`, of which this makes one."""

    folds: int
    number: int
    seed: int

    def split(self, sources: Sequence[DomainData], target: DomainData) -> list[Fold]:
        """Returns the fold of that `number`, for domains that are in this process."""
        (shared,) = shared_users(sources[0], target).collect(np.asarray)
        tested = np.random.default_rng(self.seed).permutation(shared)[self.number :: self.folds]
        return [
            hold_out(sources, target, np.sort(tested), np.random.default_rng([self.seed, 1 + self.number]))
        ]


def hold_out(
    sources: Sequence[DomainData], target: DomainData, users: Positions, random: np.random.Generator
) -> Fold:
    """Makes the fold that tests some users, both cold and with a fifth of their ratings revealed.

    Args:
        sources: The sources, which stay whole.
        target: The target, from which those users' ratings are taken.
        users: Their sorted numbers.
        random: Chooses the ratings to reveal.

    Returns:
        The fold.
    """
    rest, held = target.without(users), target.rows_of(users)
    held = held.where(rest.raters[held.items] > 0)  # No model could rank the others.
    revealed = random.random(len(held.items)) < _REVEALED_SHARE
    known: dict[str, Rows] = {source.name: source.rows_of(users) for source in sources}
    judged = liked_from(target, held), int(np.count_nonzero(rest.raters))
    warm = TestSet(users, known | {target.name: held.where(revealed)}, held.where(~revealed), *judged)
    return Fold(sources, rest, TestSet(users, known, held, *judged), warm)


def _shuffled_users(
    sources: Sequence[DomainData], target: DomainData, wanted: Doubles, seed: int
) -> tuple[Positions, Mask]:
    """About `wanted` users of each group, or all that it has, and which groups each user is in."""
    groups = target.ratings.map(_groups, *(source.ratings for source in sources))
    chances = wanted / np.maximum(groups.sum(np.sum, 0), 1)
    found = groups.collect(_draw, groups.spans(), chances, seed)
    drawn, users, memberships = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(drawn)
    return users[order], memberships[order].T


def _groups(target: Rows, *sources: Rows) -> Mask:
    """A column for each source's shared users, and one for the target's other users."""
    shared = [source.sizes > 0 for source in sources]
    alone = np.ones(len(target), bool) & ~np.any(shared, axis=0)
    return np.column_stack([*shared, alone]) & (target.sizes > 0)[:, None]


def _draw(groups: Mask, span: range, chances: Doubles, seed: int) -> tuple[Doubles, Positions, Mask]:
    drawn = user_uniforms(span, seed + 1)  # not the lots that the fit draws
    users = np.flatnonzero((groups & (drawn[:, None] < chances)).any(1))
    return drawn[users], users + span.start, groups[users]
