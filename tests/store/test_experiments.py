"""Experiments in the store: the split, what counts as a pick, and what they keep from being lost."""

from datetime import UTC, datetime, timedelta

import pytest

from cdlcca_store import ConflictError, InvalidError, NotFoundError, Rating, Scale, Settings, Store
from cdlcca_store.backup import back_up, restore
from cdlcca_store.experiments import Experiment

USERS = [f"user{number}" for number in range(4000)]
LAST_WEEK = datetime.now(UTC) - timedelta(days=7)


def publish(store, name, target="music"):
    store.registry.publish(name, store.domains.get(target), [], {}, lambda folder: (folder / "a").touch())
    store.registry.activate(name)


@pytest.fixture
def music(store):
    for name in ("book", "music"):
        store.domains.put(name, Scale(1, 5))
    publish(store, "first")


def controls(experiment):
    return {user for user in USERS if experiment.arm(user) == "control"}


def totals(store, target="music"):
    arms = store.experiments.read_out(target).arms.values()
    return sum(arm.users for arm in arms), sum(arm.picks for arm in arms)


def test_the_split_never_changes_between_releases():
    experiment = Experiment("music", "popular", 0.5, LAST_WEEK, "salt")
    assert "".join(experiment.arm(user)[0] for user in [*USERS[:11], "Zoë"]) == "accacaccaaac"


def test_a_share_can_be_widened_and_another_experiment_splits_afresh(store, music):
    first = store.experiments.start("music", "popular", 0.1)
    assert len(controls(first)) == pytest.approx(400, abs=100)
    assert store.experiments.start("music", "popular", 0.1) == first

    wider = store.experiments.start("music", "popular", 0.5)
    assert (controls(first) < controls(wider), wider.started > first.started) == (True, True)
    other = store.experiments.start("music", "first", 0.5)
    assert len(controls(other) & controls(wider)) == pytest.approx(1000, abs=150)

    store.experiments.end("music")
    store.experiments.end("music")
    with pytest.raises(NotFoundError, match="No experiment"):
        store.experiments.read_out("music")


def test_what_cannot_be_compared_is_refused(store, music):
    for share in (0, 1, float("nan")):
        with pytest.raises(InvalidError, match="share"):
            store.experiments.start("music", "popular", share)
    with pytest.raises(ConflictError, match="no active model"):
        store.experiments.start("book", "popular", 0.5)
    publish(store, "of-books", "book")
    with pytest.raises(NotFoundError, match="no model 'of-books' of music"):
        store.experiments.start("music", "of-books", 0.5)
    assert store.experiments.all() == {}


def test_liked_ratings_since_the_start_are_picks_until_they_are_deleted(store, music):
    store.ratings.write([Rating("ann", "music", "before", 5), Rating("reader", "book", "a", 5)])
    experiment = store.experiments.start("music", "popular", 0.5)
    store.ratings.write([Rating("ann", "music", str(value), value) for value in (None, 1, 3, 4, 5)])
    store.ratings.write([Rating("ann", "music", "late", 5, LAST_WEEK), Rating("ann", "book", "a", 5)])
    store.ratings.write([Rating("bob", "music", "a", 5)])
    assert totals(store) == (3, 3)
    store.ratings.delete_user("bob")
    assert totals(store) == (2, 2)
    assert store.experiments.read_out("music").arms[experiment.arm("ann")].picks == 2
    store.ratings.delete("ann", "music", "5")
    assert totals(store) == (2, 1)


@pytest.mark.parametrize(
    ("facts", "rows", "picks"),
    [
        ({"scale": None}, [{}, {}], 2),
        ({"scale": Scale(1, 1000), "counts": True}, [{"rating": 2}, {"rating": 900}], 2),
        ({"scale": Scale(0, 1)}, [{"rating": 0}, {"rating": 1}], 1),
        (
            {"scale": None, "events": {"view": 1, "buy": 5, "hate": -9}},
            [{"event": "view"}, {"event": "hate"}, {}],
            0,
        ),
        ({"scale": None, "events": {"view": 1, "buy": 5.1}}, [{"event": "buy"}, {"event": "view"}], 1),
    ],
)
def test_a_pick_is_what_the_domain_values_most(embedded, facts, rows, picks):
    embedded.domains.change("shop", **facts)
    publish(embedded, "first", "shop")
    embedded.experiments.start("shop", "popular", 0.5)
    embedded.ratings.write([Rating("ann", "shop", str(item), **row) for item, row in enumerate(rows)])
    assert totals(embedded, "shop") == (1, picks)


def test_newcomers_who_pick_in_one_arm_raise_its_lift(store, music):
    """Dividing by the users who are seen would hide them: each arm's users would have one pick each."""
    store.ratings.write([Rating(user, "book", "a", 3, LAST_WEEK) for user in USERS[:1000]])
    experiment = store.experiments.start("music", "popular", 0.5)
    newcomers = [user for user in USERS[1000:2000] if experiment.arm(user) == "active"]
    store.ratings.write([Rating(user, "music", "a", 5) for user in USERS[:1000] + newcomers])
    found = store.experiments.read_out("music")
    assert (found.lift.mean, found.verdict) == (pytest.approx(len(newcomers) / 0.5 / 1000), "helps")


def test_a_control_is_not_pruned_and_an_experiment_outlives_a_backup(store, music, tmp_path):
    experiment = store.experiments.start("music", "first", 0.2)
    for name in ("second", "third", "fourth"):
        publish(store, name)
    assert store.registry.prune(1) == ["second"]

    back_up(store, tmp_path / "backup", lambda *_: None)
    with Store(Settings(home=tmp_path / "restored")) as restored:
        restore(restored, tmp_path / "backup", lambda *_: None)
        assert restored.experiments.all() == {"music": experiment}

    store.experiments.end("music")
    assert store.registry.prune(1) == ["first"]


def test_an_experiment_goes_with_its_domain(store, music):
    store.experiments.start("music", "first", 0.2)
    store.domains.delete("music")
    store.domains.put("music", None)
    assert store.experiments.all() == {}
