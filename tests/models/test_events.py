"""What ratings and events mean to a model, held against a plain reading of the rules."""

from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cdlcca_models.data.events import DAY, tally_events
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.data.interactions import UNDATED
from tests.support.events import CART, DISLIKE, NEWER, PURCHASE, SCROLL, VIEW, WEIGHTS, log_of

SHOP = Feedback.of((1, 5), event_weights=WEIGHTS)


def plainly(rows):
    """The strength of one user's (item, event, time, rating) rows of one item, and whether it is taken."""
    weights = [
        {0: 5, NEWER: 0}.get(event) if event in (0, NEWER) else WEIGHTS[event] for _, event, *_ in rows
    ]
    rated = [row for row in rows if not np.isnan(row[3])]
    against = [row[2] for row, weight in zip(rows, weights, strict=True) if weight < 0]
    in_favour = [row[2] for row in rows if row in rated or row[1] in (0, PURCHASE)]
    if against and max(against) >= max(in_favour, default=UNDATED):
        total = sum(weight for weight in weights if weight < 0) / 5
    else:
        total = max(sum(weight for weight in weights if weight > 0) / 5, 1 if rated else 0)
    taken = bool(against or in_favour) or any(row[1] == NEWER for row in rows)
    days = {
        row[2] // DAY if row[2] != UNDATED else -place - 1
        for place, row in enumerate(rows)
        if weights[place] == 5
    }
    return 2 * total / (1 + abs(total)), taken, len(days), rated[-1][3] if rated else np.nan


@pytest.mark.parametrize("seed", range(5))
def test_a_tally_follows_the_rules(seed):
    random = np.random.default_rng(seed)

    def row():
        event, time = (
            int(random.integers(NEWER + 1)),
            int(random.choice([UNDATED, *range(0, 3 * DAY, DAY // 2)])),
        )
        return int(random.integers(6)), event, time, random.choice([np.nan, 1, 5]) if event == 0 else np.nan

    users = [sorted((row() for _ in range(random.integers(20))), key=lambda row: row[::2]) for _ in range(40)]
    tally = tally_events(log_of(*users), WEIGHTS)
    pairs = [
        (user, item, list(rows))
        for user, log in enumerate(users)
        for item, rows in groupby(log, lambda r: r[0])
    ]
    assert list(zip(tally.pairs.owners, tally.pairs.items, strict=True)) == [pair[:2] for pair in pairs]
    found = np.column_stack([tally.pairs.strengths, tally.taken, tally.days, tally.pairs.values])
    assert_allclose(found, [plainly(rows) for *_, rows in pairs], rtol=1e-5)


def test_what_a_list_leaves_out():
    histories = {
        "viewed": [VIEW, CART],
        "scrolled": [SCROLL],
        "bought": [PURCHASE, VIEW],
        "seen": [0],
        "unknown": [NEWER],
        "returned": [PURCHASE, DISLIKE, VIEW],
        "won over": [DISLIKE, PURCHASE],
    }
    rows = [
        (item, event, day * DAY)
        for item, log in enumerate(histories.values())
        for day, event in enumerate(log)
    ]
    log, names = (
        log_of([*rows, (7, 0, 0, 2), (8, 0, 0, 3)]),
        np.array([*histories, "two stars", "three stars"]),
    )
    usual, again = (set(names[SHOP.left_out(log, SHOP.tally(log), seen).items]) for seen in (False, True))
    assert usual == set(names) - {"viewed", "scrolled"}
    assert again == {"returned", "two stars"}


@pytest.mark.parametrize(
    ("scale", "counts", "dislikes"),
    [
        ((1, 5), False, [1, 2]),
        ((0, 10), False, [0, 1, 2, 3]),
        ((0, 1), False, [0]),
        ((-1, 1), False, [-1]),
        ((1, 1), False, []),
        ((1, 20), True, []),
    ],
)
def test_which_ratings_are_dislikes(scale, counts, dislikes):
    ratings = log_of(
        [(item, 0, 0, value) for item, value in enumerate([*range(scale[0], scale[1] + 1), np.nan])]
    )
    assert ratings.values[Feedback.of(scale, counts).disliked(ratings)].tolist() == dislikes


def test_collapsing_twice_changes_nothing():
    once = SHOP.collapse(log_of([(0, VIEW, 1), (0, VIEW, 2), (1, SCROLL, 1), (2, DISLIKE, 3)]))
    assert (once.items.tolist(), once.times.tolist()) == ([0, 2], [2, 3])
    assert SHOP.collapse(once) is once


def test_only_a_users_latest_items_count():
    long = [(0, VIEW, 9), (1, SCROLL, 99), (2, VIEW, 1), (3, VIEW, 5), (4, VIEW, 5), (5, VIEW, 5)]
    kept = tally_events(log_of(long, long[:3], long), WEIGHTS).counted(most=3).pairs
    assert kept.items.tolist() == [0, 4, 5, 0, 2, 0, 4, 5]
