"""From the store to the registry: which sources a model gets, and when it is held back."""

from dataclasses import replace

import numpy as np
import pytest

from cdlcca_models import Model
from cdlcca_models.format import files
from cdlcca_store import InvalidError, NotFoundError, Scale
from cdlcca_store.importing import import_columns
from cdlcca_trainer import training
from cdlcca_trainer.demo.shop import fill
from cdlcca_trainer.demo.synthetic import Population, store_sample
from cdlcca_trainer.fitting.ranking_weights import Stacker
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train


@pytest.fixture
def filled(embedded):
    fill(embedded, users=200)
    return embedded


def music(store, **request):
    (outcome,) = train(store, TrainingRequest(targets=("music",), **request))
    return outcome


def sources(store):
    return {target: record.sources for target, record in store.registry.active().items()}


def add_strangers(store):
    import_columns(store, "game", {"user": ["x", "y"], "item": ["go", "go"], "rating": [5, 4]}, Scale(1, 5))


def test_every_domain_gets_a_model_from_all_that_share_its_users(store):
    fill(store, users=200)
    add_strangers(store)
    store.domains.put("empty", None)
    fractions = []

    outcomes = train(store, TrainingRequest(), lambda stage, fraction: fractions.append(fraction))

    expected = {"book": ["film", "music"], "film": ["book", "music"], "game": [], "music": ["book", "film"]}
    assert sources(store) == expected
    assert all(outcome.activated for outcome in outcomes)
    assert np.diff(fractions).min() > -1e-9
    assert fractions[-1] == pytest.approx(1)
    for outcome in outcomes:
        folder = store.registry.folder(outcome.model)
        assert Model.load(folder).name == outcome.model
        assert not any(b"user-" in path.read_bytes() for path in folder.iterdir())


def test_training_one_pair_never_loses_another_and_a_dropped_source_stays_dropped(filled):
    for request, expected in [
        ({"sources": ("book",)}, ["book"]),
        ({"sources": ("film",)}, ["book", "film"]),
        ({"without": ("book",)}, ["film"]),
        ({}, ["film"]),
        ({"sources": ("book",)}, ["book", "film"]),
    ]:
        music(filled, **request)
        assert sources(filled) == {"music": expected}


def test_a_source_alone_trains_the_domains_that_it_can_predict(filled):
    add_strangers(filled)
    train(filled, TrainingRequest(sources=("book",)))
    assert sources(filled) == {"film": ["book"], "music": ["book"]}


def test_a_setting_stays_with_the_model_until_it_is_reset(filled):
    def components(**settings):
        folder = filled.registry.folder(music(filled, settings=settings).model)
        return len(files.read_manifest(folder)["correlations"]["book"])

    assert [components(components="3"), components(), components(components="default")] == [3, 3, 64]


@pytest.mark.parametrize(
    ("request_", "error", "cause"),
    [
        (TrainingRequest(targets=("musik",)), NotFoundError, "musik"),
        (TrainingRequest(without=("musik",)), NotFoundError, "musik"),
        (TrainingRequest(targets=("empty",)), InvalidError, "no ratings"),
        (
            TrainingRequest(targets=("music",), sources=("game",)),
            InvalidError,
            "No user has ratings in both game and music",
        ),
        (TrainingRequest(sources=("game",)), InvalidError, "any other domain"),
        (TrainingRequest(targets=("music",), sources=("music",)), InvalidError, "must differ"),
        (TrainingRequest(sources=("book",), without=("book",)), InvalidError, "both"),
        (TrainingRequest(settings={"rank": "3"}), InvalidError, "The settings are components"),
        (TrainingRequest(settings={"components": "1.5"}), InvalidError, "whole number from 0 to 1024"),
        (TrainingRequest(settings={"ridge": "nan"}), InvalidError, "ridge must be"),
    ],
)
def test_a_mistake_is_named_and_publishes_nothing(filled, request_, error, cause):
    add_strangers(filled)
    filled.domains.put("empty", None)
    with pytest.raises(error, match=cause):
        train(filled, request_)
    assert filled.registry.all() == []


def test_a_pinned_model_stays_and_so_does_any_without_activation(filled):
    first = music(filled).model
    assert not music(filled, activate=False).activated
    filled.registry.activate(first, pin=True)
    outcome = music(filled)
    assert (outcome.activated, outcome.refusal) == (False, None)
    assert filled.registry.active()["music"].name == first


def held_back(store, first):
    outcome = music(store)
    assert store.registry.active()["music"].name == first
    assert store.registry.get(outcome.model)
    assert f"cdlcca models activate {outcome.model}" in outcome.refusal
    return outcome.refusal


def test_a_model_with_far_less_of_a_source_is_held_back(filled):
    first = music(filled).model
    filled.domains.delete("book")
    store_sample(filled, "book", Population(200).rate("book", 96, 1000))
    assert "ratings of book, under half" in held_back(filled, first)


def test_a_model_that_ranks_worse_than_popularity_is_held_back(filled, monkeypatch):
    first = music(filled).model

    def backwards(stacker, *lists):
        weights = choose(stacker, *lists)
        return replace(weights, terms=weights.terms | {"map:book": -9 * weights.terms["map:book"]})

    choose = Stacker.choose

    monkeypatch.setattr(Stacker, "choose", backwards)
    assert "worse than the popular list" in held_back(filled, first)


def test_a_model_that_is_not_finite_is_held_back(filled, monkeypatch):
    first, fit = music(filled).model, training.fit

    def spoilt(*arguments):
        fitted = fit(*arguments)
        fitted.model.ranker.index.decoder[0, 1] = np.nan
        return fitted

    monkeypatch.setattr(training, "fit", spoilt)
    assert "not finite" in held_back(filled, first)


def test_the_command_prints_a_verdict_for_each_pair(cdlcca, filled):
    add_strangers(filled)
    done = cdlcca("train", "--target", "music", "--target", "game")
    rows = {tuple(line.split()[:2]): line for line in done.stdout.splitlines()}
    shared = set(filled.ratings.users(filled.domains.get("music")))
    assert rows["music", "book"].split()[2] == str(len(shared))
    assert rows["music", "book"].endswith("helps")
    assert {("music", "music"), ("music", "book+film"), ("music", "book+film+music")} < set(rows)
    assert rows["game", "game"].endswith("too few to tell")
    assert f"Activated {filled.registry.active()['music'].name}." in done.stderr
    assert "'typo' has no ratings" in cdlcca("recommend", "--target", "music", "--user", "typo").stderr


def test_the_command_fails_with_the_reason(cdlcca, embedded):
    assert "cdlcca import" in cdlcca.refusal("train")
    fill(embedded, users=200)
    music(embedded)
    embedded.domains.delete("book")
    store_sample(embedded, "book", Population(200).rate("book", 96, 1000))
    assert "kept but not activated" in cdlcca.refusal("train", "--target", "music")
