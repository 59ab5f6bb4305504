"""The interval of an experiment's lift keeps its promise, on simulated users."""

import numpy as np
import pytest

from cdlcca_store.experiments.lift import Lift, estimate_lift

USERS = 4000
RATES = {
    "alike": lambda random: np.full(USERS, 0.5),
    "rare": lambda random: np.full(USERS, 0.05),
    "log-normal": lambda random: random.lognormal(-1.5, 1.5, USERS),
    "pareto": lambda random: 0.3 * random.pareto(1.3, USERS),
}
CLAIMS = ("helps", "worse than the control")


def simulated(kind, share, lift=0.0, known_share=0.7, count=200):
    """As in a store, a newcomer who never picks is never seen."""
    random = np.random.default_rng(0)
    for _ in range(count):
        in_control, known = random.random(USERS) < share, random.random(USERS) < known_share
        picks = random.poisson(RATES[kind](random) * np.where(in_control, 1, 1 + lift))
        seen = known | (picks > 0)
        yield estimate_lift(picks[seen], in_control[seen], known[seen], share)


@pytest.mark.parametrize("kind", RATES)
@pytest.mark.parametrize("share", [0.5, 0.1, 0.9])
def test_about_one_in_twenty_experiments_claims_a_difference_that_is_not_there(kind, share):
    claims = sum(lift.verdict in CLAIMS for lift in simulated(kind, share))
    assert claims <= 16
    assert claims >= 3 or share != 0.5  # an uneven split of heavy users errs on the safe side


@pytest.mark.parametrize("known_share", [0, 0.5, 1])
@pytest.mark.parametrize("share", [0.5, 0.2])
def test_users_who_appear_by_picking_do_not_bias_the_lift(known_share, share):
    lifts = list(simulated("rare", share, lift=1.0, known_share=known_share))
    assert np.median([lift.mean for lift in lifts]) == pytest.approx(1, abs=0.1)
    assert np.mean([lift.low <= 1 <= lift.high for lift in lifts]) >= 0.91
    assert np.mean([lift.verdict == "helps" for lift in lifts]) >= 0.9


def test_looking_daily_for_two_weeks_claims_as_often_as_the_manual_says():
    random, known, claims = np.random.default_rng(0), np.ones(1000, bool), 0
    for _ in range(400):
        in_control = random.random(1000) < 0.5
        days = random.poisson(random.lognormal(-2.5, 1, 1000), (14, 1000)).cumsum(axis=0)
        claims += any(estimate_lift(picks, in_control, known, 0.5).verdict in CLAIMS for picks in days)
    assert claims / 400 == pytest.approx(1 / 5, abs=0.06)


def test_a_harm_is_found_too():
    assert {lift.verdict for lift in simulated("alike", 0.5, lift=-0.3, count=20)} == {CLAIMS[1]}


@pytest.mark.parametrize("share", [0.5, 0.1])
@pytest.mark.parametrize("bot_in_control", [False, True])
def test_one_account_cannot_make_a_verdict(share, bot_in_control):
    in_control, picks = np.arange(USERS) < share * USERS, np.ones(USERS, np.int64)
    picks[0 if bot_in_control else -1] = 10**6
    assert estimate_lift(picks, in_control, np.ones(USERS, bool), share).verdict == "too few to tell"


def test_a_few_picks_give_no_interval_and_no_control_picks_no_ratio():
    in_control, known = np.arange(100) < 50, np.zeros(100, bool)
    assert estimate_lift(np.zeros(100, np.int64), in_control, known, 0.5) == Lift()
    assert estimate_lift((np.arange(100) % 20 == 0) * 1, in_control, known, 0.5).low is None
    one_sided = estimate_lift(~in_control * 1, in_control, known, 0.5)
    assert (one_sided.mean, one_sided.high, one_sided.verdict) == (None, None, "helps")


def test_no_clear_gain_is_said_only_when_a_gain_worth_having_is_ruled_out():
    assert [Lift(0, -0.05, high).verdict for high in (0.05, 0.15)] == ["no clear gain", "too few to tell"]
