"""What must not move a model: one account, items that nobody has rated, and a handful of shared users."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cdlcca_models import Model, Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.format.layout import write_model
from cdlcca_models.settings import FitSettings
from cdlcca_trainer.fitting.fit import fit
from tests.support.matrices import domain, synthetic

SMALL = FitSettings(components=12, own_components=12)
BOOKS, MUSIC = synthetic("book", 600, 96, 10), synthetic("music", 600, 96, 10)
BOOKS[-3:] = MUSIC[-3:] = 0
EVERY_ITEM = np.tile(np.arange(96, dtype=np.int32), (20, 1))


def answers(model, domains, items=EVERY_ITEM):
    users = model.encode({each.name: each.rows_of(np.arange(20)) for each in domains}, 20)
    return model.scores(users, items), model.ratings(users, items), model.top(users, 10)[0]


@pytest.fixture(scope="module")
def clean():
    return fit([domain("book", BOOKS)], domain("music", MUSIC), SMALL)


@pytest.mark.parametrize("accounts", [1, 3])
def test_accounts_that_rate_made_up_items_change_nothing(clean, accounts):
    junk = np.zeros((len(MUSIC), 5000))
    junk[-accounts:] = 1
    domains = domain("book", BOOKS), domain("music", MUSIC)
    found = fit(domains[:1], domain("music", np.hstack([MUSIC, junk])), SMALL)
    assert_array_equal(answers(found.model, domains)[1], answers(clean.model, domains)[1])
    assert (found.report["ratings"], found.model.known[96:].any()) == (clean.report["ratings"], False)


def test_an_account_that_rates_every_item_counts_as_a_few_users():
    music = synthetic("music", 3000, 6000, 5)
    before = domain("music", music)
    music[-1] = 1
    after = domain("music", music)
    assert after.biases.mean == pytest.approx(before.biases.mean, abs=0.05)
    assert after.limited_size < 1.02 * before.size


def test_unrated_items_cost_little_and_change_no_answer(clean, tmp_path):
    def spaced(name, matrix):
        rows = domain(name, matrix).ratings.part
        return DomainData.here(name, 0, Rows(rows.indptr, rows.items * 500 + 7, rows.values), 50_000, (1, 5))

    books, music = spaced("book", BOOKS), spaced("music", MUSIC)
    tracemalloc.start()
    write_model(fit([books], music, SMALL).model, tmp_path, {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * music.width

    model = Model.load(tmp_path)
    scores, ratings, top = answers(model, [books, music], EVERY_ITEM * 500 + 7)
    expected = answers(clean.model, [domain("book", BOOKS), domain("music", MUSIC)])
    assert_array_equal((scores, ratings), expected[:2])
    assert_array_equal(top, expected[2] * 500 + 7)
    known = {each.name: each.rows_of(np.arange(1)) for each in (books, music)}
    score, baseline, because = model.explain(known, top[0, 0])
    assert_allclose(baseline + sum(reason.contribution for reason in because), score, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_sixty_shared_users_rule_nothing_out(seed):
    books = synthetic("book", 600, 2000, 6) * (np.arange(600) // 60 == seed)[:, None]
    found = fit([domain("book", books)], domain("music", MUSIC), SMALL)
    assert found.report["pairs"]["book"]["verdict"] in ("too few to tell", "helps")
    assert "book" in found.model.domains
