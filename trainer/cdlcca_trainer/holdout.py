"""Users whose target ratings are kept from a fit, to choose its gains and to measure it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.arrays import Positions
from cdlcca_models.fitting.domain import Domain

FOLDS = 5
FEW_USERS = 30  # fewer can neither choose a gain nor tell a good model from a bad one
_ENOUGH_USERS = 2500  # for each source
_MOST_RATINGS_REFITTED = 5_000_000  # over all folds, when there is more than one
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
    target: Domain  # without them
    cold: Trial  # none of their target ratings are known
    warm: Trial  # a fifth are


def hold_out(sources: Sequence[Domain], target: Domain, seed: int) -> list[Fold]:
    """One fold where users are plenty; where they are scarce up to five, so that each is held out once."""
    random = np.random.default_rng(seed)
    users = random.permutation(np.flatnonzero(target.active))
    if len(users) < FEW_USERS:
        return []
    # Each source's shared users have a quota, so that a small source is measured as well as a large one.
    groups = [source.active for source in sources]
    groups.append(~np.any(groups, axis=0) if groups else target.active)
    quotas = np.array([_ENOUGH_USERS] * len(sources) + [_ENOUGH_USERS // (4 if sources else 1)])
    ratings = sum(len(domain.ratings.items) for domain in [*sources, target])

    folds = []
    for fold in range(min(FOLDS, max(1, _MOST_RATINGS_REFITTED // ratings))):
        fifth = users[fold::FOLDS]
        chosen = [fifth[group[fifth]][:quota] for group, quota in zip(groups, quotas, strict=True)]
        folds.append(_fold(sources, target, np.unique(np.concatenate(chosen)), random))
        quotas -= [len(found) for found in chosen]
        if not quotas[: max(len(sources), 1)].any():
            break
    return folds


def _fold(sources: Sequence[Domain], target: Domain, users: Positions, random: np.random.Generator) -> Fold:
    rest, held = target.without(users), target.ratings.take(users)
    held = held.where(rest.raters[held.items] > 0)  # no model could rank the others
    revealed = random.random(len(held.items)) < _REVEALED_SHARE
    known = {source.name: source.ratings.take(users) for source in sources}
    liked_from = _liked_from(target, held)
    warm = Trial(known | {target.name: held.where(revealed)}, held.where(~revealed), liked_from)
    return Fold(users, rest, Trial(known, held, liked_from), warm)


def _liked_from(target: Domain, held: Rows) -> float:
    """Lower where most ratings are low, so that at least half count as liked."""
    values = held.rated().values
    if target.scale is None or not len(values):
        return -np.inf
    low, high = target.scale
    return min(low + _LIKED_FROM * (high - low), float(np.median(values)))
