"""Fits on dated ratings, and refreshes of them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models import Model, Rows
from cdlcca_models.data.history import HOUR
from cdlcca_models.format.layout import read_live, write_live, write_model
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.neighbours import Neighbours
from cdlcca_models.trends import Window, refresh, update
from cdlcca_models.users import UserVectors
from cdlcca_trainer import training
from cdlcca_trainer.fitting import trends
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.fitting.time_signals import times_tell
from cdlcca_trainer.measuring.latest import user_numbers
from cdlcca_trainer.measuring.timeline import TimeHoldout, Timeline
from cdlcca_trainer.progress import silently
from cdlcca_trainer.request import Plan
from cdlcca_trainer.tuning.search import tune
from tests.support.seasons import BOOK, END, ITEMS, MUSIC, SPAN, USERS, domains, interactions, log, sequel

SMALL = FitSettings(components=4, own_components=4, sweeps=2)
LOG = log()
RATINGS = interactions(LOG)
IN_SEASON = 0.85 * ITEMS
NEW, CROWD = ITEMS + 5, 2 * USERS


@pytest.fixture(scope="module", autouse=True)
def one_fold_and_few_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cdlcca_trainer.measuring.holdout._MOST_RATINGS_REFITTED", 1)
        patch.setattr("cdlcca_trainer.measuring.timeline._STEPS", 5)
        yield


@pytest.fixture(scope="module")
def dated():
    return fit(*domains(RATINGS), SMALL)


@pytest.fixture(scope="module")
def undated():
    return fit(*domains({name: replace(rows, times=None) for name, rows in RATINGS.items()}), SMALL)


def raters(users):
    return np.asarray(users, np.uint64) * np.uint64(0x2545F4914F6CDD1D)


def window_of(model, rows):
    return update(model, Window.empty(), raters(range(CROWD)), interactions(rows, CROWD))


def after(model, rows):
    return refresh(model, window_of(model, np.vstack([LOG, rows])))


def one_user(*picks):
    return interactions(np.array([(0, *pick) for pick in picks]), 1)


def top(model, ratings=None, k=10):
    return model.top(model.encode(ratings or {}), k)[0][0]


def all_scores(model, users):
    return model.scores(users, np.tile(np.arange(model.size, dtype=np.int32), (len(users), 1)))


def test_lists_are_of_now_and_of_the_users_taste(dated, undated):
    assert top(dated.model).min() > IN_SEASON > np.median(top(undated.model))
    theirs = top(dated.model, one_user(*((BOOK, item, END - SPAN) for item in (1, 4, 7, 10))), 4)
    assert_array_equal(theirs % 3, 1)
    assert (dated.model.as_of, undated.model.as_of) == (LOG[:, 3].max(), None)


def test_the_report_is_of_the_latest_ratings_beside_a_trending_list(dated, undated):
    assert (dated.report["split"], undated.report["split"]) == ("time", "users")
    assert dated.report["warm"]["verdict"] == "helps"
    assert dated.report["warm"]["popular_ndcg"] > 1.3 * undated.report["warm"]["popular_ndcg"]


def test_the_last_pick_of_a_visit_brings_its_sequel_across_domains_and_with_no_refresh(dated):
    def rank(first, last, time):
        ratings = one_user((MUSIC, 0, END - SPAN), (BOOK, first, time - HOUR), (BOOK, last, time))
        return top(dated.model, ratings, ITEMS).tolist().index(sequel(3))

    assert rank(6, 3, END) == 0
    assert rank(3, 6, END) > 0
    assert rank(6, 3, END - SPAN // 2) > 2


def test_the_top_is_exact_and_explanations_add_up(dated):
    model = after(dated.model, [(user, MUSIC, NEW, END + user) for user in range(0, 90, 3)])
    some = {name: rows.take(np.arange(100)) for name, rows in interactions(LOG).items()}
    users = model.encode(some, 100)
    scores = np.nan_to_num(all_scores(model, users), nan=-np.inf)
    scores[users.seen.owners, users.seen.items] = -np.inf
    items, best = model.top(UserVectors.unpack(users.pack()), 10)
    assert_allclose(best, -np.sort(-scores)[:, :10], rtol=1e-4)
    latest = int(users.latest.argmax())
    for user in (0, 1, 2, latest):
        found = model.explain(
            {name: rows.take(np.array([user])) for name, rows in some.items()}, items[user, 0]
        )
        parts = found.baseline + sum(reason.contribution for reason in found.because)
        assert [parts, found.score] == pytest.approx([best[user, 0]] * 2, rel=1e-4)


@pytest.mark.parametrize("kind", ["dated", "undated"])
def test_an_item_first_rated_since_training_reaches_people_like_its_raters(kind, request, tmp_path):
    trained = request.getfixturevalue(kind).model
    model = after(trained, [(user, MUSIC, NEW, END + user) for user in range(0, 360, 3)])
    alike, unlike = (one_user(*((BOOK, taste + 3 * n, END - SPAN) for n in range(6))) for taste in (0, 1))
    sequels = [sequel(3 * n) for n in range(6)]
    assert NEW in [item for item in top(model, alike) if item not in sequels][:3]
    theirs, others = (all_scores(model, model.encode(each))[0, NEW] for each in (alike, unlike))
    assert theirs > 1.5 * others
    assert model.encode(alike).pack() == trained.encode(alike).pack()
    assert not refresh(model, window_of(model, LOG)).known[NEW:].any()

    (tmp_path / "model").mkdir(), (tmp_path / "live").mkdir()
    write_model(trained, tmp_path / "model", {})
    write_live(model, tmp_path / "live", {})
    loaded = read_live(Model.load(tmp_path / "model"), tmp_path / "live")
    assert_array_equal(all_scores(loaded, loaded.encode(alike)), all_scores(model, model.encode(alike)))
    assert loaded.as_of == model.as_of


def test_a_folded_in_item_scores_about_as_it_would_have_in_the_fit(undated):
    items = np.argsort(-np.bincount(RATINGS["music"].items))[:20]
    twins = LOG[(LOG[:, 1] == MUSIC) & np.isin(LOG[:, 2], items)] + [0, 0, ITEMS, 0]
    model = after(undated.model, twins)
    users = model.encode({"book": RATINGS["book"]}, USERS)
    # Only a fit finds whose sequel an item is, so the sparse terms are left out.
    scores = all_scores(model, replace(users, sparse=[Rows.empty(USERS) for _ in users.sparse]))
    fitted, folded = scores[:, items].ravel(), scores[:, items + ITEMS].ravel()
    assert np.corrcoef(fitted, folded)[0, 1] > 0.8
    assert 0.6 < folded.mean() / fitted.mean() < 1.6


def test_a_new_items_score_keeps_pace_with_what_neighbours_add_to_others(undated):
    def score(factor):
        links, (sources, target) = undated.model.ranker.sparse["neighbours:music"], domains(RATINGS)
        model = undated.model.with_terms(
            [(Neighbours("music"), links.with_values(0 * links.values + factor))]
        )
        model = trends.with_plan(model, [*sources, target], SMALL)
        model = after(model, [(user, MUSIC, NEW, END) for user in range(0, 900, 3)])
        return all_scores(model, model.encode(one_user(*((MUSIC, item, END) for item in range(0, 90, 9)))))[
            0, NEW
        ]

    assert score(1) > 1.5 * score(0) > 0


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([(USERS, MUSIC, item, END + item) for item in range(2 * ITEMS)], id="one account"),
        pytest.param(
            [
                (USERS + user, MUSIC, item, END + 9 * SPAN + item)
                for user in range(3)
                for item in range(20, 30)
            ],
            id="a few, years later",
        ),
        pytest.param(
            [
                (USERS + user, MUSIC, (user + 37 * n) % 200, END + SPAN)
                for user in range(1000)
                for n in range(4)
            ],
            id="an import's stamp",
        ),
    ],
)
def test_what_is_no_trend_does_not_take_the_list_over(dated, rows):
    assert len(set(top(after(dated.model, rows))) & set(top(dated.model))) >= 8


def test_a_stamp_on_old_ratings_is_no_trend_at_training():
    rows = LOG.copy()
    rows[rows[:, 3] < END - SPAN // 2, 3] = END + SPAN
    model = fit(*domains(interactions(rows)), SMALL).model
    assert top(model).min() > IN_SEASON
    assert model.as_of <= END


def test_a_quiet_year_changes_nothing(dated):
    rows = LOG + np.where(LOG[:, 3:] > END - SPAN // 50, [0, 0, 0, 4 * SPAN], 0)
    plain, paused = (refresh(dated.model, window_of(dated.model, each)) for each in (LOG, rows))
    assert_array_equal(all_scores(plain, plain.encode({})), all_scores(paused, paused.encode({})))


def test_many_updates_with_deletions_give_the_window_of_one(dated, monkeypatch):
    for module in ("clock", "window"):
        monkeypatch.setattr(f"cdlcca_models.trends.{module}.MOST_PICKS", 1000)
    model, cuts = dated.model, np.quantile(LOG[:, 3], np.linspace(0.8, 1, 11))
    window = window_of(model, LOG[LOG[:, 3] <= cuts[0]])
    for start, stop in pairwise(cuts):
        users = np.unique(LOG[(LOG[:, 3] > start) & (LOG[:, 3] <= stop), 0])
        known = interactions(LOG[LOG[:, 3] <= stop])
        window = update(
            model, window, raters(users), {name: rows.take(users) for name, rows in known.items()}
        )
    afresh = window_of(model, LOG).arrays()
    for name, array in Window.from_arrays(window.arrays()).arrays().items():
        assert_array_equal(array, afresh[name])

    assert (window.trimmed, window.depleted) == (True, False)
    left = update(model, window, window.raters[50:], {})
    assert_array_equal(left.raters, window.raters[:50])
    assert left.depleted
    assert refresh(model, update(model, left, left.raters, {})).as_of is None


def test_the_trainings_window_tells_its_raters(dated):
    users = user_numbers(dated.window.raters)
    assert_array_equal(dated.window.ratings["music"].items, RATINGS["music"].take(users).items)


@pytest.mark.parametrize(
    "damage", [{"indptr0": np.array([0, 10**9])}, {"items1": np.zeros(3)}, {"times0": None}]
)
def test_damaged_arrays_make_no_window(dated, damage):
    arrays = {name: each for name, each in (dated.window.arrays() | damage).items() if each is not None}
    with pytest.raises(ValueError, match="window"):
        Window.from_arrays(arrays)


def test_random_times_and_the_setting_give_the_undated_model(undated):
    shuffled = np.column_stack([LOG[:, :3], np.random.default_rng(0).permutation(LOG[:, 3])])
    expected = all_scores(undated.model, undated.model.encode(RATINGS, USERS))
    for ratings, settings in ((interactions(shuffled), SMALL), (RATINGS, replace(SMALL, trends=0))):
        model = fit(*domains(ratings), settings).model
        assert_array_equal(all_scores(model, model.encode(ratings, USERS)), expected)


@pytest.mark.parametrize(("seasons", "sequels"), [(True, 0), (False, 0.4), (False, 0)])
def test_either_seasons_or_sequels_make_times_tell(seasons, sequels):
    assert times_tell(Timeline.of(*domains(interactions(log(seasons, sequels))))) == bool(seasons or sequels)


def test_no_step_knows_its_future():
    sources, target = domains(RATINGS)
    timeline = Timeline.of(sources, target)
    for step in timeline.steps(np.arange(0, USERS, 5), seed=0):
        known = [*step.window.ratings.values(), *step.cold.ratings.values(), *step.warm.ratings.values()]
        assert max(rows.times.max(initial=0) for rows in known) < step.time <= step.warm.truth.times.min()
        assert step.cold.ratings["music"].sizes.max() == 0 < step.warm.ratings["music"].sizes.min()
        for rows in step.midway.ratings.values():
            assert (rows.times < step.midway.truth.times[rows.owners]).all()
    (fold,) = TimeHoldout(timeline, 0).split(sources, target)
    assert fold.target.rows_of(np.arange(USERS)).times.max() < fold.warm.truth.times.min()
    assert not fold.target.rows_of(fold.cold.users).items.size


def test_a_model_that_loses_to_the_trending_list_says_so_and_falls_back_to_it(monkeypatch):
    def badly(replayed, half_life, choose=trends.choose_trend_weights):
        weights = choose(replayed, half_life)
        return replace(
            weights, forecasts=1e-3 * weights.forecasts, copicks=-weights.copicks, maps=-weights.maps
        )

    monkeypatch.setattr(trends, "choose_trend_weights", badly)
    fitted = fit(*domains(interactions(log(sequels=0))), SMALL)
    assert fitted.report["warm"]["verdict"] == "worse than popularity"
    assert "warm" in fitted.report["fallback"]
    assert top(fitted.model, one_user((MUSIC, 3, END), (BOOK, 3, END))).min() > IN_SEASON
    assert training._fault(fitted, None) is None


def test_an_item_with_under_three_raters_shows_nobodys_picks(dated):
    def moved(count):
        rows = [(USERS + n, *pick, END) for n in range(count) for pick in ((BOOK, NEW), (MUSIC, 5))]
        model = after(dated.model, rows)
        return (
            all_scores(model, model.encode(one_user((BOOK, NEW, END)))) - all_scores(model, model.encode({}))
        )[0]

    assert not moved(2).any()
    assert moved(3).argmax() == 5


@pytest.mark.parametrize(
    ("sources", "settings"),
    [
        pytest.param({}, SMALL, id="no source"),
        pytest.param({"book": replace(RATINGS["book"], times=None)}, SMALL, id="an undated source"),
        pytest.param({"book": RATINGS["book"]}, replace(SMALL, components=0, own_components=0), id="no maps"),
    ],
)
def test_trends_need_only_the_targets_times(sources, settings):
    model = fit(*domains(sources | {"music": RATINGS["music"]}), settings).model
    assert model.is_finite()
    assert top(model).min() > IN_SEASON
    assert after(model, [(0, MUSIC, NEW, END)]).known[NEW]


@pytest.mark.parametrize("instants", [1, 2, 3, 12])
def test_coarse_times_are_enough_or_passed_over(instants):
    rows = LOG.copy()
    rows[:, 3] = END - (END - rows[:, 3]) * instants // (SPAN + HOUR) * HOUR
    model = fit(*domains(interactions(rows)), SMALL).model
    assert model.is_finite()
    assert model.follows_time == (instants > 2)


def test_tuning_judges_on_the_latest_ratings(monkeypatch):
    folds = []
    monkeypatch.setattr("cdlcca_trainer.tuning.search._BUDGET", 0.3)
    monkeypatch.setattr(training, "tune", lambda given, *rest: folds.extend(given) or tune(given, *rest))
    sources, target = domains(RATINGS)
    _, users = training._tuned(
        Plan("music", ["book"], [], {"components": 4, "own_components": 4}, {}), sources, target, silently
    )
    assert folds[0].warm.truth.times.min() > END - SPAN // 10
    assert 0 < fit(sources, target, SMALL, tuned_on=users).report["warm"]["users"] < len(users)
