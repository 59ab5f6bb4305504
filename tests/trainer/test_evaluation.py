"""The paper's experiment: nothing hidden reaches an algorithm, and the findings are those planted."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from cdlcca_store import InvalidError, NotFoundError, Scale
from cdlcca_store.importing import import_columns
from cdlcca_trainer.demo.synthetic import Population, store_sample
from cdlcca_trainer.evaluation import output
from cdlcca_trainer.evaluation.algorithms import algorithms
from cdlcca_trainer.evaluation.experiment import evaluate
from cdlcca_trainer.evaluation.figures import compare, correlations
from cdlcca_trainer.evaluation.page.sentences import headline
from cdlcca_trainer.evaluation.protocol import EvaluationProtocol, TrainSet, split
from cdlcca_trainer.progress import silently
from tests.support.command import Command
from tests.support.matrices import domain, synthetic, to_scipy
from tests.support.service import open_store

QUICK = EvaluationProtocol(folds=2, settings={"components": 12, "own_components": 12})
BOOKS, MUSIC = synthetic("book", 500, 96, 12, reach=0.9), synthetic("music", 500, 96, 12)


def test_each_shared_user_is_tested_once_and_others_choose_the_settings():
    books, music, tested = domain("book", BOOKS), domain("music", MUSIC), []
    shared = np.flatnonzero(BOOKS.any(1) & MUSIC.any(1))
    for number in range(5):
        validation, test = split(books, music, EvaluationProtocol(), number)
        users, revealed, hidden = test.warm.users, TrainSet.of(test).revealed, test.warm.truth
        tested += list(users)
        assert len(validation.warm.users) / len(shared) == pytest.approx(0.15, abs=0.005)
        assert set(validation.warm.users) <= set(shared) - set(users)
        assert not validation.target.rows_of(users).sizes.any()
        assert_array_equal((to_scipy(revealed, 96) + to_scipy(hidden, 96)).toarray(), MUSIC[users])
        assert len(revealed.items) / len(hidden.items) == pytest.approx(0.25, abs=0.06)
    assert sorted(tested) == list(shared)


@pytest.mark.parametrize(
    ("name", "rated"), [(name, True) for name in algorithms(QUICK, True)] + [("CD-SVD", False)]
)
def test_no_test_rating_reaches_a_choice_or_a_fit(name, rated, monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.evaluation.protocol.MOST_RATINGS_FOR_CHOOSING", 9000)
    algorithm, books, music = algorithms(QUICK, rated)[name], domain("book", BOOKS), domain("music", MUSIC)
    music = music if rated else replace(music, scale=None)
    first = split(books, music, QUICK, 0)[1]
    hidden = first.warm.truth

    def answers(music):
        validation, test = split(books, music, QUICK, 0)
        choice = algorithm.choose(validation)
        fit = algorithm.fit(TrainSet.of(test), choice)
        return choice, [
            (each.ratings(hidden).tolist(), each.top(np.arange(len(hidden))).tolist())
            for each in (fit.warm, fit.cold)
        ]

    # Every hidden rating becomes another rating of another item.
    rows, owners = music.ratings.part, first.warm.users[hidden.owners]
    changed = np.isin(rows.owners * 96 + rows.items, owners * 96 + hidden.items)
    assert changed.sum() > 1000
    items, values = np.where(changed, 0, rows.items), np.where(changed, rows.values % 5 + 1, rows.values)
    other = music.here("music", music.id, replace(rows, items=items, values=values), 96, music.scale)
    assert answers(other) == answers(music)


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    cdlcca, people = Command(tmp_path_factory.mktemp("evaluated")), Population(900)
    with open_store(cdlcca) as store:
        for name in ("book", "music"):
            store_sample(store, name, people.rate(name, 120, 16_000))
        noise = people.rate("film", 120, 16_000)
        store_sample(
            store, "noise", replace(noise, users=np.random.default_rng(0).permutation(900)[noise.users])
        )
        import_columns(store, "game", {"user": ["user-1"], "item": ["go"]}, None)
    words = ["--target", "music", "--folds", 2, "--set", "components=12", "--set", "own_components=12"]
    done = cdlcca("evaluate", "--out", "new/folder", *words)
    folder = cdlcca.folder / "new/folder"
    return done, folder, json.loads((folder / "results.json").read_text())


def test_a_real_source_helps_and_a_shuffled_one_does_not(evaluated):
    done, _, results = evaluated
    assert {pair["source"]: pair["verdict"] for pair in results["pairs"]} == {
        "book": "helps",
        "noise": "no help",
    }
    assert results["pairs"][1]["cold"]["differences"]["CD-LCCA without source"]["ndcg"]["high"] == 0
    assert "noise → music: no help." in done.stdout
    assert "Left out game → music" in done.stderr


def test_the_algorithms_come_in_the_order_that_the_planted_tastes_give(evaluated):
    found = evaluated[2]["pairs"][0]["algorithms"]
    errors = [
        found[name]["rmse"]["mean"]
        for name in ("CD-LCCA", "CD-SVD", "SD-SVD", "Item means", "Popularity", "Equation 4")
    ]
    assert errors == sorted(errors)
    assert found["CD-LCCA"]["ndcg"]["low"] > found["Popularity"]["ndcg"]["high"]
    assert all(
        each["low"] <= each["mean"] <= each["high"] for figures in found.values() for each in figures.values()
    )


def test_the_users_errors_add_up_to_the_results(evaluated):
    _, folder, results = evaluated
    errors = pd.read_parquet(folder / "errors.parquet").query("source == 'book' and algorithm == 'CD-SVD'")
    for start, found in (("warm", results["pairs"][0]), ("cold", results["pairs"][0]["cold"])):
        rows, figures = errors[errors.start == start], found["algorithms"]["CD-SVD"]
        assert rows.user.str.fullmatch(r"user-\d+").all()
        assert rows.user.nunique() == len(rows) == sum(band["users"] for band in found["by_source_profile"])
        assert_allclose(
            ((rows.rmse**2 * rows.test_ratings).sum() / rows.test_ratings.sum()) ** 0.5,
            figures["rmse"]["mean"],
            1e-5,
        )
        assert_allclose(rows.ndcg.mean(), figures["ndcg"]["mean"], 1e-5)


def test_the_report_is_whole_in_itself_and_names_no_user(evaluated):
    page = (evaluated[1] / "report.html").read_text()
    assert "<h1>The source improves recommendations in 1 of 2 pairs</h1>" in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    for label in (
        "Table 1",
        "Table 2",
        "Table 3",
        "Figure 1",
        "Figure 2",
        "Figure 3",
        "Figures 4 and 5",
        "Figure 7",
    ):
        assert f"<b>{label}.</b>" in page
    assert "user-" not in page + (evaluated[1] / "results.json").read_text()


@pytest.mark.parametrize("kind", ["no scale", "no values", "all equal", "no item twice"])
def test_odd_targets_get_a_report(embedded, tmp_path, kind):
    sample = Population(40).rate("book", 48, 300)
    store_sample(embedded, "book", sample)
    items = np.arange(len(sample.items)) if kind == "no item twice" else sample.items
    columns = {"user": [f"user-{user}" for user in sample.users], "item": items}
    ratings = {"rating": np.full(len(items), 0 if kind == "no values" else 4)}
    import_columns(
        embedded, "odd", *((columns, None) if kind == "no scale" else (columns | ratings, Scale(1, 5)))
    )

    (pair,) = output.write(evaluate(embedded, [], ["odd"], QUICK, silently, jobs=1), tmp_path)["pairs"]

    figures = pair["algorithms"]["CD-LCCA"]
    assert (figures["rmse"] is not None, figures["ndcg"] is not None) == (
        kind == "all equal",
        kind != "no item twice",
    )


def test_what_cannot_be_evaluated_is_refused(embedded, cdlcca):
    def attempt(sources=(), targets=()):
        evaluate(embedded, sources, targets, QUICK, silently)

    import_columns(embedded, "book", {"user": ["ann"], "item": ["b1"]}, None)
    with pytest.raises(InvalidError, match="needs two domains"):
        attempt()
    import_columns(embedded, "music", {"user": ["ann"], "item": ["m1"]}, None)
    with pytest.raises(InvalidError, match="book and music have 1"):
        attempt()
    with pytest.raises(InvalidError, match="must differ"):
        attempt(["book"], ["book"])
    with pytest.raises(NotFoundError, match="film"):
        attempt(["film"])
    assert "needs a folder" in cdlcca.refusal("evaluate", "--out", "home/cdlcca.db")


def test_intervals_and_paired_tests_keep_their_promise_when_a_users_errors_go_together():
    random, held, alarms = np.random.default_rng(0), 0, 0
    for _ in range(400):
        rated, care = random.geometric(0.1, 400), random.uniform(0.5, 1.5, 400)

        def marks(rated=rated, care=care):
            errors = care * random.gamma(rated)
            return pd.DataFrame(
                {
                    "rated": rated,
                    "squared_error": errors,
                    "absolute_error": errors,
                    "ndcg": np.nan,
                    "recall": np.nan,
                }
            )

        found = compare({"CD-LCCA": marks(), "twin": marks()})
        held += found["algorithms"]["twin"]["rmse"]["low"] < 1 < found["algorithms"]["twin"]["rmse"]["high"]
        alarms += found["differences"]["twin"]["rmse"]["p"] < 0.05
    assert 366 < held < 394
    assert 6 < alarms < 34


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["helps ratings only"], "History in book is not shown to improve recommendations in music"),
        (["helps ratings only", "no help"], "No source is shown to improve recommendations"),
        (["helps", "helps"], "The source improves recommendations in both directions"),
    ],
)
def test_the_headline_claims_no_more_than_the_rankings_show(verdicts, expected):
    found = zip(["book", "music"], ["music", "book"], verdicts, strict=False)
    assert (
        headline(
            [
                {"source": one, "target": other, "verdict": verdict, "split": "users", "timeline": None}
                for one, other, verdict in found
            ]
        )
        == expected
    )


def test_correlations_are_pearsons():
    one, other = np.random.default_rng(0).normal(size=(2, 12))
    found = correlations({"one": one, "other": one + other})["one"]["other"]
    assert_allclose([found["r"], found["p"]], stats.pearsonr(one, one + other))
