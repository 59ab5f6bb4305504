"""Users whose target ratings are kept from a fit, to choose its gains and to measure it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Doubles, Mask, Positions
from cdlcca_models.kernels.rng import user_uniforms
from cdlcca_trainer.measuring.metrics import FEW_USERS

FOLDS = 5
_ENOUGH_USERS = 2500  # for each source
_MOST_RATINGS_REFITTED = 5_000_000  # over all folds, when there is more than one
_SPARE = 1.1  # users are drawn by lot, which may give fewer than are wanted
_REVEALED_SHARE = 0.2
_LIKED_FROM = 0.7  # of the way up the scale: 4 and 5 of five stars


@dataclass(frozen=True)
class Trial:
    """Held-out users, what a model may know of them, and the ratings that it should foresee."""

    ratings: dict[str, Rows]
    truth: Rows
    liked_from: float

    def __len__(self) -> int:
        return len(self.truth)

    def of(self, users: Positions) -> "Trial":
        ratings = {domain: rows.take(users) for domain, rows in self.ratings.items()}
        return Trial(ratings, self.truth.take(users), self.liked_from)

    @cached_property
    def liked(self) -> Rows:
        """The truth that a ranking is judged on. Seen and not rated counts as liked."""
        liked = self.truth.where(~(self.truth.values < self.liked_from))
        return liked.with_values(np.ones_like(liked.values))


@dataclass(frozen=True)
class Fold:
    users: Positions
    target: DomainData  # without them
    cold: Trial  # none of their target ratings are known
    warm: Trial  # a fifth are


def hold_out(sources: Sequence[DomainData], target: DomainData, seed: int) -> list[Fold]:
    """One fold where users are plenty; where they are scarce up to five, so that each is held out once."""
    if target.users < FEW_USERS:
        return []
    # Each source's shared users have a quota, so that a small source is measured as well as a large one.
    quotas = np.array([_ENOUGH_USERS] * len(sources) + [_ENOUGH_USERS // (4 if sources else 1)])
    users, groups = _shuffled_users(sources, target, _SPARE * FOLDS * quotas, seed)
    ratings, random = sum(domain.size for domain in [*sources, target]), np.random.default_rng(seed)

    folds = []
    for fold in range(min(FOLDS, max(1, _MOST_RATINGS_REFITTED // ratings))):
        fifth = slice(fold, None, FOLDS)
        chosen = [users[fifth][group[fifth]][:quota] for group, quota in zip(groups, quotas, strict=True)]
        folds.append(make_fold(sources, target, np.unique(np.concatenate(chosen)), random))
        quotas -= [len(found) for found in chosen]
        if not quotas[: max(len(sources), 1)].any():
            break
    return folds


def make_fold(
    sources: Sequence[DomainData], target: DomainData, users: Positions, random: np.random.Generator
) -> Fold:
    """Holds out the users with these sorted numbers."""
    rest, held = target.without(users), target.rows_of(users)
    held = held.where(rest.raters[held.items] > 0)  # no model could rank the others
    revealed = random.random(len(held.items)) < _REVEALED_SHARE
    known = {source.name: source.rows_of(users) for source in sources}
    liked_from = _liked_from(target, held)
    warm = Trial(known | {target.name: held.where(revealed)}, held.where(~revealed), liked_from)
    return Fold(users, rest, Trial(known, held, liked_from), warm)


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


def _liked_from(target: DomainData, held: Rows) -> float:
    """Lower where most ratings are low, so that at least half count as liked."""
    values = held.rated().values
    if target.scale is None or not len(values):
        return -np.inf
    low, high = target.scale
    return min(low + _LIKED_FROM * (high - low), float(np.median(values)))
