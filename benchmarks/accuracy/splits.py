"""The two protocols. Each gives runs of tests, and cdlcca is trained once for each run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

FOLDS, REVEALED = 5, 0.2
TRAININGS, STEPS, STEP = (0.85, 0.9, 0.95), 5, 0.01  # as shares of the target's ratings
KEPT_COLD = 0.2  # of the users, who on a timeline never show a rating in the target
LIKED = 0.7  # of the highest rating


@dataclass(frozen=True, eq=False)
class Test:
    """What is known in both domains, and the rows that `cold` and `warm` users went on to like."""

    source: pd.DataFrame
    target: pd.DataFrame
    liked: dict[str, pd.DataFrame]

    @property
    def users(self):
        return pd.concat(self.liked.values()).user.unique()

    def ndcg(self, lists):
        """By `cold` and `warm`, each user's NDCG@10 for `lists`, a frame of user, rank and item."""
        found, discounts = {}, 1 / np.log2(np.arange(2, 12))
        for start, liked in self.liked.items():
            hits, counts = liked.merge(lists, on=["user", "item"]), liked.groupby("user").size()
            gains = pd.Series(discounts[hits["rank"] - 1]).groupby(hits.user).sum()
            found[start] = (
                gains.reindex(counts.index, fill_value=0) / discounts.cumsum()[counts.clip(upper=10) - 1]
            )
        return found


def by_users(source, target):
    """Each shared user is in one fold, first with no target rating and then with a fifth of them."""
    source, target = (each.drop(columns="timestamp", errors="ignore") for each in (source, target))
    random = np.random.default_rng(0)
    shared = random.permutation(sorted(set(source.user) & set(target.user)))
    for fold in range(FOLDS):
        tested = target.user.isin(shared[fold::FOLDS])
        held = target[tested & target.item.isin(target.item[~tested])]
        shown, rest = random.random(len(held)) < REVEALED, target[~tested]
        yield [
            Test(source, rest, {"cold": _liked(held, target)}),
            Test(source, pd.concat([rest, held[shown]]), {"warm": _liked(held[~shown], target)}),
        ]


def by_time(source, target):
    """All that came before a moment is known, and the next hundredth of the target's ratings is the truth.

    Items that nobody had rated by then stay in the truth, and count against everyone.
    """
    random, users = np.random.default_rng(0), sorted(set(target.user))
    for training in TRAININGS:
        shown = target[target.user.isin(np.compress(random.random(len(users)) >= KEPT_COLD, users))]
        moments = np.quantile(target.timestamp, np.minimum(training + STEP * np.arange(STEPS + 1), 1))
        yield [_step(source, shown, target, *moments[step : step + 2]) for step in range(STEPS)]


def _step(source, shown, target, now, until):
    source, shown = source[source.timestamp < now], shown[shown.timestamp < now]
    liked = _liked(target[(target.timestamp >= now) & (target.timestamp < until)], target)
    warm = liked.user.isin(shown.user)
    return Test(source, shown, {"cold": liked[~warm & liked.user.isin(source.user)], "warm": liked[warm]})


def _liked(rows, target):
    return rows[rows.rating >= LIKED * target.rating.max()] if "rating" in rows else rows
