"""The kernels behind the trends, each beside a plain reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cdlcca_models import Interactions
from cdlcca_models.data.history import HistoryReader
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.latest import latest
from cdlcca_models.trends.clock import ages, crowded_out, find_stamps
from cdlcca_models.trends.links import ANYWHERE, NEARBY, Linker
from cdlcca_models.trends.picks import Picks
from cdlcca_models.trends.window import trimmed
from tests.support.seasons import interactions

TIMES = st.lists(st.integers(0, 6), max_size=9)


def middle_place(time, times):
    return sum(each > time for each in times) + (times.count(time) - 1) / 2


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(TIMES, TIMES), max_size=4), st.integers(1, 5))
def test_a_users_latest_entries_are_merged_in_order(users, limit):
    rows = [user[domain] for domain in (0, 1) for user in users]
    times = np.array([time for row in rows for time in row], np.int64)
    starts, entries, places = latest(np.cumsum([0, *map(len, rows)]), times, len(users), limit)
    assert len(set(entries)) == len(entries)
    for user, first, stop in zip(users, starts, starts[1:], strict=False):
        expected = sorted((time for row in user for time in sorted(row)[-limit:]), reverse=True)
        assert times[entries[first:stop]].tolist() == expected
        assert places[first:stop].tolist() == [middle_place(time, expected) for time in expected]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(TIMES)
def test_an_age_counts_later_picks(times):
    expected = [middle_place(time, times) - middle_place(max(times), times) for time in times]
    assert ages(np.array(times, np.int64)).tolist() == expected


@pytest.mark.parametrize(
    ("sizes", "stamps", "out"),
    [
        ([900, *[1] * 2000], [0], 800),
        ([900, 900, *[1] * 2000], [0, 1], 1600),
        ([300, *[1] * 2000], [], 200),
        ([900], [0], 800),
        ([900, 800, 700], [], 0),
        ([4000, *[1] * 2000], [0], 3975),
        ([900, *[200] * 12], [], 0),
    ],
)
def test_a_stamp_holds_a_fifth_and_far_more_than_a_busy_time(sizes, stamps, out):
    times = np.arange(len(sizes)).repeat(sizes)
    assert (find_stamps(times, len(times)), crowded_out(times, np.arange(len(times))).sum()) == (stamps, out)


@pytest.mark.parametrize("reach", [ANYWHERE, NEARBY])
def test_links_are_their_formula(reach):
    random, width = np.random.default_rng(0), 20
    rows = random.integers([12, 2, width, 40], size=(300, 4))
    reader = HistoryReader(
        dict.fromkeys(("book", "music"), Weighting(1, 0, 0, 0, 0, np.ones(1, np.float32))), []
    )
    history = reader.read(interactions(rows, 12), 12)
    picks = Picks.of(history)
    weights, owners, columns = picks.decayed(50), history.rows.owners, history.rows.items

    expected, raters = np.zeros((2 * width, width)), np.zeros(2 * width)
    furthest = min(reach.places, int(history.places.max()) + 1)
    for entry, (owner, column) in enumerate(zip(owners, columns, strict=True)):
        distances = history.places[picks.entries] - history.places[entry]
        near = (picks.raters == owner) & (abs(distances) <= furthest)
        closeness = 2 ** (-abs(distances) / reach.half_life) * np.where(distances > 0, reach.before, 1)
        others = near & (picks.entries != entry)
        damping = min(history.rows.sizes[owner], 2 * furthest) ** -0.5
        expected[column, picks.items[others]] += (weights * closeness * damping)[others]
        raters[column] += near.any()
    expected *= ((raters >= 5) / np.maximum(raters, 1) ** reach.damping)[:, None]

    links, found = Linker(history, picks, reach, least_raters=5).links(weights), np.zeros_like(expected)
    found[links.owners, links.items] = links.values
    assert 0 < (raters >= 5).mean() < 1
    assert_allclose(found, expected, rtol=1e-4)


def test_which_of_a_crowded_time_count_does_not_depend_on_the_raters_numbers():
    random = np.random.default_rng(0)
    items, times = random.integers(50, size=600, dtype=np.int32), np.minimum(np.arange(600), 300)
    ratings = {"music": Interactions(np.arange(0, 601, 2), items, np.ones(600, np.float32), times)}

    def kept(raters):
        rows = trimmed(raters.astype(np.uint64), ratings, np.zeros(600, bool), dated=True).ratings["music"]
        return sorted(rows.items[rows.times == 300])

    assert len(first := kept(np.arange(300))) == 100
    assert kept(random.permutation(300)) == first
