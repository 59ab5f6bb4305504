"""Tuning mends bad settings, leaves good ones, and its choice stays with the model."""

from cdlcca_models.settings import FitSettings
from cdlcca_trainer import training
from cdlcca_trainer.fitting.fit import fit
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.tuning.search import tune
from tests.support.matrices import domain, synthetic
from tests.support.tastes import plant

BOOKS, MUSIC = domain("book", synthetic("book", 1500)), domain("music", synthetic("music", 1500))
# Without neighbours, because residual links would make up for too few components.
POOR = {"neighbours": 0, "components": 2, "own_components": 16, "loading_ridge": 1e5}


def tuned(fixed=()):
    return tune(UserHoldout(0).split([BOOKS], MUSIC)[:2], FitSettings.of(POOR), fixed)


def test_poor_settings_are_mended():
    chosen = tuned()
    before, after = (fit([BOOKS], MUSIC, FitSettings.of(POOR | each)).report["cold"] for each in ({}, chosen))
    assert chosen["components"] >= 8
    assert after["ndcg"] > 1.2 * before["ndcg"]
    assert after["rmse"] < 0.99 * before["rmse"]


def test_a_setting_that_was_given_is_left_alone():
    chosen = tuned(fixed={"components"})
    assert ("components" in chosen, "loading_ridge" in chosen) == (False, True)


def test_too_few_users_choose_nothing():
    few = [domain(name, synthetic(name, 20)) for name in ("book", "music")]
    assert tune(UserHoldout(0).split(few[:1], few[1]), FitSettings()) == {}


def test_later_training_keeps_the_choice_until_it_is_set_or_tuned_again(embedded, monkeypatch):
    def settings(**request):
        (outcome,) = training.train(embedded, TrainingRequest(("music",), ("book",), **request))
        return outcome.plan.settings.ridge, outcome.plan.settings.components

    plant(embedded)
    choices = iter([{"ridge": 9.0, "components": 8}, {}])
    monkeypatch.setattr(training, "tune", lambda *_: next(choices))
    assert settings(tune=True) == settings() == (9, 8)
    assert settings(settings={"components": "4"}) == (9, 4)
    assert settings(tune=True) == (3, 4)
