"""A log of events, with one domain and no source: what users take again, and what they go on to."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models import Interactions, Model, UserVectors
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.events import DAY
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.format.layout import write_model
from cdlcca_models.model import MOST_ITEMS
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.fitting.fit import fit
from tests.support.events import DISLIKE, NEWER, PURCHASE, VIEW, WEIGHTS, log_of

SHELF, NOW = 20, 100 * DAY
ITEMS = np.arange(3 * SHELF, dtype=np.int32)[None]


def shopper(number, random, *, repeats):
    """They keep to one shelf. Items of even number run out and are bought again, and the others last."""
    rows = []
    for item in SHELF * (number % 3) + random.choice(SHELF, 8, replace=False):
        times = random.integers(NOW, size=5 if repeats and item % 2 == 0 else 1)
        rows += [(item, VIEW, times.min() - 1), *((item, PURCHASE, time) for time in times)]
    return rows


def trained(*, repeats=True, dated=True):
    random = np.random.default_rng(0)
    log = log_of(*(shopper(number, random, repeats=repeats) for number in range(240)))
    log = log if dated else Interactions(log.indptr, log.items, log.values, None, log.events)
    shop = DomainData.here("shop", 1, log, 3 * SHELF, None, Feedback.of(None, event_weights=WEIGHTS))
    return fit([], shop, FitSettings(own_components=4)).model


@pytest.fixture(scope="module")
def model():
    return trained()


def top(model, rows, k=10, **options):
    return model.top(model.encode({"shop": log_of(rows)}, **options), k)[0][0].tolist()


def bought(item, *days_ago):
    return [(item, PURCHASE, NOW - days * DAY) for days in days_ago]


def added(model, rows, item):
    """What the user's own entry for an item adds to its score."""
    return next(
        each.contribution for each in model.explain({"shop": log_of(rows)}, item).because if each.item == item
    )


def test_what_runs_out_is_bought_again_before_what_lasts(model):
    rows = [row for item in range(8) for row in bought(item, 3)]
    assert set(top(model, rows, 4, include_seen=True)) == {0, 2, 4, 6}
    assert set(top(model, rows)) <= set(range(8, SHELF))


def test_more_often_and_more_lately_both_count(model):
    other = bought(4, 0)
    assert added(model, bought(2, 1, 9, 20) + other, 2) > added(model, bought(2, 1) + other, 2)
    assert added(model, bought(2, 1) + other, 2) > added(model, bought(2, 90) + other, 2)


def test_the_replay_learns_where_nobody_buys_again(model):
    assert added(trained(repeats=False), bought(2, 1), 2) < added(model, bought(2, 1), 2) / 3


def test_an_undated_log_ranks_by_how_often():
    rows = [(item, PURCHASE, 0) for item in (2, 4, 4, 4, 6, 6)]
    log = log_of(rows)
    model, undated = trained(dated=False), Interactions(log.indptr, log.items, log.values, None, log.events)
    assert model.top(model.encode({"shop": undated}, include_seen=True), 3)[0].tolist() == [[4, 6, 2]]


def test_events_count_by_their_weights(model):
    assert set(top(model, [(0, VIEW, NOW), *bought(SHELF, 0)], 6)) - {0} <= set(range(SHELF, 2 * SHELF))
    disliked = [(item, DISLIKE, NOW) for item in range(3)]
    assert min(top(model, [*disliked, *bought(0, 1, 2, 3)], include_seen=True)) >= SHELF
    assert model.sources_used(model.encode({"shop": log_of([(0, NEWER, NOW)])})) == [[]]


def test_scores_are_the_same_however_they_are_reached(model, tmp_path):
    users = [[*bought(2, 1, 5), (3, VIEW, NOW), (4, DISLIKE, NOW)], [], [(5, 0, NOW)], bought(999, 1)]
    write_model(model, tmp_path, {})
    batch = UserVectors.unpack(Model.load(tmp_path).encode({"shop": log_of(*users)}, len(users)).pack())
    for rows, scores in zip(users, model.scores(batch, ITEMS.repeat(len(users), 0)), strict=True):
        alone = {"shop": log_of(rows)}
        assert_array_equal(model.scores(model.encode(alone, include_seen=True), ITEMS)[0], scores)
        for item in range(2, 7):
            found = model.explain(alone, item)
            parts = found.baseline + sum(each.contribution for each in found.because)
            assert_allclose(parts, scores[item], rtol=1e-3, atol=1e-6)


def test_a_long_history_is_scored_by_its_end_and_left_out_whole(model):
    rows = [*bought(0, 50), *((100 + item, VIEW, NOW) for item in range(MOST_ITEMS))]
    user = model.encode({"shop": log_of(rows)})
    assert (user.seen.items.tolist(), model.sources_used(user)) == ([0], [[]])
