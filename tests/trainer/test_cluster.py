"""Training on a real Dask cluster gives the single process's model, whatever befalls it."""

import shutil
import socket
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models import Interactions, Model, Rows
from cdlcca_models.kernels.rng import noise, user_uniforms
from cdlcca_store import InvalidError, Rating, Store, UnavailableError
from cdlcca_trainer.demo.synthetic import Population, store_sample
from cdlcca_trainer.loading import load
from cdlcca_trainer.progress import silently
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support.cluster import Cluster, process_of
from tests.support.servers import free_port, wait_for

USERS, ITEMS = 3000, 240
NEW_YEAR, EVENTS = datetime(2024, 1, 1, tzinfo=UTC), ["view"] * 5 + ["purchase"] * 4 + ["dislike"]
# Small, and with the sample and the choice of neighbours' users that large data has.
SETTINGS = {"components": "12", "own_components": "12", "sweeps": "2", "sample_ratings": "9000"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        started.add_workers(4)
        yield started


@pytest.fixture(autouse=True)
def as_for_large_data(monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.measuring.holdout._MOST_RATINGS_REFITTED", 1)
    monkeypatch.setattr("cdlcca_models.terms.neighbours._LEAST_PAIRS", 1)


def fill(store):
    for name, reach in (("book", 0.9), ("music", 0.8)):
        store_sample(store, name, Population(USERS).rate(name, ITEMS, 12 * USERS, reach))


def trained(store, scheduler=None, progress=silently):
    (outcome,) = train(store, TrainingRequest(("music",), settings=SETTINGS, scheduler=scheduler), progress)
    return Model.load(store.settings.home / "models" / outcome.model)


def answers(model, snapshot):
    rows = {
        name: Interactions(each.indptr, each.items, each.values, each.times, each.events)
        for name, each in snapshot.domains.items()
    }
    users = model.encode(rows, len(snapshot.users))
    items = np.tile(np.arange(model.size, dtype=np.int32), (len(users), 1))
    return model.scores(users, items), model.ratings(users, items)


def test_each_worker_holds_its_share_of_the_ratings(cluster, store):
    fill(store)
    with load(store, cluster.address, silently) as loaded:
        held = np.sum([each.ratings.collect(Rows.count_entries) for each in loaded.domains.values()], axis=0)
        workers = loaded.domains["book"].ratings.collect(process_of)
    assert_allclose(held / held.sum(), 1 / len(cluster.workers), atol=0.01)
    assert sorted(workers) == sorted(each.pid for each in cluster.workers)


def test_a_log_of_events_gives_the_single_processs_model(cluster, store):
    store.domains.change("music", scale=None, events={"view": 1, "purchase": 5, "dislike": -5})
    random, picks = np.random.default_rng(0), Population(300).rate("music", 48, 2000)
    store.ratings.write(
        Rating(f"user-{user}", "music", f"music-{item}", None, NEW_YEAR - timedelta(days), event)
        for user, item in zip(picks.users, picks.items, strict=True)
        for days, event in zip(random.random(3) * 90, random.choice(EVENTS, 3).tolist(), strict=True)
    )
    alone, shared = (
        answers(trained(store, each), store.ratings.snapshot())[0] for each in (None, cluster.address)
    )
    assert_allclose(shared, alone, atol=1e-3 * alone.max())


def test_a_killed_worker_and_new_ratings_leave_the_single_processs_model(cluster, store):
    fill(store)
    before, workers = store.ratings.snapshot(), len(cluster.workers)
    scores, ratings = answers(trained(store), before)

    def meddle(stage, fraction):
        if fraction > 0.3 and len(cluster.workers) == workers:
            store.ratings.write(Rating(user, "music", "music-3", 1) for user in before.users)
            store.ratings.write([Rating("a newcomer", "music", "a new item", 5)])
            cluster.kill_worker()

    found_scores, found_ratings = answers(trained(store, cluster.address, meddle), before)

    assert len(cluster.workers) == workers - 1
    assert_allclose(found_scores, scores, atol=1e-4 * scores.max())
    assert_allclose(found_ratings, ratings, atol=1e-4)
    assert not list(store.settings.home.glob("*frozen*"))


def test_dated_ratings_give_the_single_processs_trends(cluster, store, monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.measuring.latest._SAMPLE", 5000)
    monkeypatch.setattr("cdlcca_trainer.measuring.latest.MOST_PICKS", 8000)
    monkeypatch.setattr("cdlcca_trainer.measuring.latest.MOST_ENTRIES", 20_000)
    monkeypatch.setattr("cdlcca_trainer.measuring.timeline._STEPS", 2)
    for name in ("book", "music"):
        store_sample(store, name, Population(USERS).rate(name, ITEMS, 8 * USERS).dated())
    here, spread = trained(store), trained(store, cluster.address)
    scores, found = (answers(model, store.ratings.snapshot())[0] for model in (here, spread))
    assert here.as_of == spread.as_of is not None
    assert_allclose(found, scores, atol=1e-3 * scores.max())


def test_fewer_users_than_workers_are_enough(cluster, settings):
    with Store(settings.model_copy(update={"scheduler": cluster.address})) as store:
        store.domains.put("music", None)
        store.ratings.write([Rating("ann", "music", "m1")])
        assert trained(store).known.all()


@pytest.mark.parametrize("listening", [False, True])
def test_a_scheduler_that_does_not_answer_is_named(embedded, monkeypatch, listening):
    monkeypatch.setattr("cdlcca_trainer.cluster.connection._ANSWER_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1] if listening else free_port()}"
        with pytest.raises(UnavailableError, match=f"No Dask scheduler answers at '{address}'"):
            train(embedded, TrainingRequest(scheduler=address))


@pytest.mark.parametrize("address", ["127.0.0.1", "http://127.0.0.1:1", "tcp://127.0.0.1:port"])
def test_what_is_no_address_is_refused(embedded, address):
    with pytest.raises(InvalidError, match="write tcp://HOST:PORT"):
        train(embedded, TrainingRequest(scheduler=address))


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_a_cluster_that_cannot_work_says_why(store, tmp_path, monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.cluster.connection._ANSWER_SECONDS", 1)
    fill(store)
    with Cluster(tmp_path) as cluster:
        with pytest.raises(UnavailableError, match="has no workers"):
            trained(store, cluster.address)

        cluster.add_workers(1, PGSSLMODE="require")  # which this server cannot do
        with pytest.raises(UnavailableError, match=r"worker cannot read the ratings\. The database is not"):
            trained(store, cluster.address)

        with load(store, cluster.address, silently) as loaded:
            cluster.scheduler.kill()
            with pytest.raises(UnavailableError, match="stopped answering"):
                loaded.domains["book"].ratings.sum(len)


def test_a_cluster_with_another_release_is_refused(cluster, embedded, monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.cluster.connection._RELEASE", "99.0")
    with pytest.raises(InvalidError, match=r"does not have cdlcca 99\.0"):
        train(embedded, TrainingRequest(scheduler=cluster.address))


def test_the_copy_that_a_killed_trainer_leaves_is_removed_and_one_in_use_is_not(embedded):
    with embedded.ratings.freeze() as frozen:
        abandoned = shutil.copy(frozen.moment.path, embedded.settings.home / "cdlcca.db.frozen-12345678")
        embedded.ratings.delete_user("ann")
        assert (frozen.moment.path.stat().st_mode & 0o077, abandoned.exists()) == (0, False)


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_a_snapshot_that_has_ended_is_not_replaced_by_newer_ratings(store):
    with store.ratings.freeze() as frozen:
        pass
    wait_for(
        lambda: (
            len(store.database.fetch("SELECT 1 FROM pg_stat_activity WHERE backend_xmin IS NOT NULL")) == 1
        )
    )
    with pytest.raises(UnavailableError, match="no longer has the snapshot"):
        frozen.ranges(2)


def test_without_dask_the_message_says_how_to_install_it(embedded, monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.loading.find_spec", lambda name: None)
    with pytest.raises(InvalidError, match=r'pip install "\.\[dask\]"'):
        train(embedded, TrainingRequest(scheduler="tcp://127.0.0.1:1"))


@given(st.lists(st.integers(0, 5000), max_size=4), st.integers(0, 99))
def test_users_draw_the_same_numbers_however_they_are_cut_into_blocks(cuts, seed):
    edges = [0, *sorted(cuts), 5000]
    spans = list(map(range, edges, edges[1:]))
    assert_array_equal(
        np.concatenate([user_uniforms(span, seed) for span in spans]), user_uniforms(range(5000), seed)
    )
    assert_array_equal(np.concatenate([noise(span, 2, seed) for span in spans]), noise(range(5000), 2, seed))
