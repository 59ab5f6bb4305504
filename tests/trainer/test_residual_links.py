"""Links between single items, planted so that a map of few components cannot hold them."""

from dataclasses import replace

import numpy as np
import pytest

from cdlcca_models import Model
from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.format.layout import write_model
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms import residual_links
from cdlcca_models.terms.term import FitInputs
from cdlcca_trainer.fitting.fit import fit
from tests.support.matrices import domain, synthetic, to_rows, to_scipy

USERS, PAIRS, NAME = 1200, 80, "residual_links:series"
SMALL = FitSettings(components=4, own_components=4)
RANDOM = np.random.default_rng(0)
SERIES = 4 * (RANDOM.random((USERS, PAIRS)) < 0.06)
# Most people who saw a series see its film, and a few others do.
FILMS = 4 * (RANDOM.random((USERS, PAIRS)) < np.where(SERIES, 0.7, 0.02))


def links(series=SERIES, films=FILMS, settings=SMALL, name=NAME):
    fitted = FittedTerms.fit(FitInputs([domain("series", series)], domain("film", films), settings))
    return to_scipy(fitted.terms[name].variants[0], films.shape[1]).toarray()


@pytest.fixture(scope="module")
def model():
    return fit([domain("series", SERIES)], domain("film", FILMS), SMALL).model


def test_a_series_leads_to_its_film_in_a_stored_model(model, tmp_path):
    write_model(model, tmp_path, {})
    stored = Model.load(tmp_path)
    firsts = stored.top(stored.encode({"series": to_rows(5 * np.eye(PAIRS))}, PAIRS), 1)[0][:, 0]
    assert firsts.tolist() == list(range(PAIRS))


def test_the_series_is_named_as_the_reason(model):
    found = model.explain({"series": to_rows([5 * np.isin(np.arange(PAIRS), [3, 7, 11])])}, 7)
    assert found.because[0].item == 7
    assert found.baseline + sum(each.contribution for each in found.because) == pytest.approx(
        found.score, 1e-4
    )


def test_only_the_planted_pairs_are_linked():
    found = links()
    assert found.diagonal().min() > 5 * (found - np.diag(found.diagonal())).max()


def test_a_sample_of_the_users_finds_the_same_links(monkeypatch):
    whole = links().diagonal()
    monkeypatch.setattr(residual_links, "_MOST_RATINGS", 7000)
    sampled = links().diagonal()
    assert not np.array_equal(sampled, whole)
    assert sampled.mean() == pytest.approx(whole.mean(), rel=0.2)


def test_an_item_of_the_target_is_linked_to_its_sequel_and_not_to_itself():
    found = links(films=np.hstack([SERIES, FILMS]), name="residual_links:film")
    assert not found.diagonal().any()
    assert found[:PAIRS].argmax(1).tolist() == list(range(PAIRS, 2 * PAIRS))


def test_a_link_needs_as_many_common_raters_as_the_privacy_floor_asks():
    common = (SERIES > 0).T.astype(int) @ (FILMS > 0)
    found = links(settings=replace(SMALL, least_raters=50))
    assert common[found > 0].min() == 50 > common.diagonal().min()


def test_there_are_no_links_with_no_neighbours():
    assert not links(settings=replace(SMALL, neighbours=0)).any()


def test_a_model_goes_without_links_that_bring_no_gain():
    books, music = (
        domain("book", synthetic("book", USERS, 96)),
        domain("music", synthetic("music", USERS, 96)),
    )
    assert not [name for name in fit([books], music, FitSettings()).model.terms if "residual" in name]
