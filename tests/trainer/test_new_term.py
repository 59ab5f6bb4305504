"""A new signal is one class and one line: a toy term is fitted, weighted, saved, served and explained."""

import numpy as np
import pytest

from cdlcca_models import Model, Rows
from cdlcca_models.terms import TERMS
from cdlcca_models.terms.term import Share, Term, TermFit
from cdlcca_store.importing import import_columns
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support.threaded import serving_here

ITEMS, KEY = 400, "a-key-that-is-long-enough"


class Twin(Term):
    """A book's fans pick the record that has the same code."""

    kind = "twin"

    @classmethod
    def fit(cls, inputs):
        width = inputs.target.width
        identity = Rows(np.arange(width + 1), np.arange(width, dtype=np.int32), np.ones(width, np.float32))
        return [TermFit(cls(source.name), [identity], np.zeros(1, np.float32)) for source in inputs.sources]

    def encode(self, users):
        return users.entries[self.domain]

    def explain(self, user, row):
        entries = user.entries[self.domain]
        return Share(0.0, {self.domain: entries.values * row[entries.items]})


@pytest.fixture
def registered():
    TERMS.append(Twin)
    yield
    TERMS.remove(Twin)


def test_a_toy_term_goes_all_the_way(embedded, registered):
    users, items = np.nonzero(np.random.default_rng(0).random((900, ITEMS)) < 0.025)
    for domain in ("book", "music"):
        import_columns(embedded, domain, {"user": users, "item": [f"i{item:03}" for item in items]}, None)
    (outcome,) = train(
        embedded, TrainingRequest(("music",), settings={"components": "8", "own_components": "8"})
    )

    # Its default weight is zero, so held-out users have chosen this one.
    model = Model.load(embedded.registry.folder(outcome.model))
    assert model.ranker.decoder("twin:book").values.min() > 0

    asked = {"target": "music", "ratings": [{"domain": "book", "item": item} for item in ("i007", "i300")]}
    with serving_here(
        embedded.settings.model_validate({"home": embedded.settings.home, "admin_key": KEY})
    ) as api:
        listed = api.post("/recommend", json=asked | {"k": 2}).json()["items"]
        why = api.post("/explain", json=asked | {"item": "i300"}).json()
    assert {entry["item"] for entry in listed} == {"i007", "i300"}
    twin, other = why["because"]
    assert (twin["item"], twin["contribution"] > 5 * abs(other["contribution"])) == ("i300", True)
    assert why["baseline"] + twin["contribution"] + other["contribution"] == pytest.approx(
        why["score"], rel=1e-4
    )
