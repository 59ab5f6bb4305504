"""An evaluation of dated ratings is judged on what came next, beside a trending list."""

from dataclasses import replace

import pytest

from cdlcca_store import InvalidError
from cdlcca_trainer.demo.synthetic import Population, store_sample
from cdlcca_trainer.evaluation import output
from cdlcca_trainer.evaluation.experiment import evaluate
from cdlcca_trainer.evaluation.page.sentences import for_whom
from cdlcca_trainer.evaluation.protocol import EvaluationProtocol
from cdlcca_trainer.progress import silently

QUICK = EvaluationProtocol(folds=2, settings={"components": 8, "own_components": 8})


@pytest.fixture
def dated(embedded):
    people = Population(1500)
    store_sample(embedded, "book", people.rate("book", 120, 18_000))
    store_sample(embedded, "music", people.rate("music", 240, 18_000).dated())
    return embedded


def test_the_timeline_gives_the_verdict_and_the_papers_figures_stay(dated, tmp_path, monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.evaluation.results.verdict", lambda users, lift, _: str(lift["mean"]))
    (pair,) = output.write(evaluate(dated, [], ["music"], QUICK, silently, jobs=1), tmp_path)["pairs"]
    timeline, page = pair["timeline"], (tmp_path / "report.html").read_text()
    ndcg = {name: each["ndcg"]["mean"] for name, each in timeline["cold"]["algorithms"].items()}
    assert ndcg["CD-LCCA"] > ndcg["Trending"] > 1.3 * ndcg["Popularity"]
    assert ndcg["CD-LCCA"] > ndcg["CD-LCCA without source"]
    # On a random split the source more than doubles NDCG, but that is not what the verdict is on.
    assert pair["cold"]["differences"]["CD-LCCA without source"]["ndcg"]["low"] > 1
    assert pair["verdict"] == str(timeline["cold"]["differences"]["Trending"]["ndcg"]["mean"])
    assert timeline["differences"]["Trending"]["ndcg"]["low"] > 0.2
    assert [step["time"][:4] for step in timeline["steps"]] == ["2025"] * 10
    assert "CD-SVD" in pair["algorithms"]
    assert all(heading in page for heading in ("On what came next", "What variety costs", "Figure 1."))

    plain, *_, most = (point for point in pair["variety"] if point["control"] == "novelty")
    assert (most["coverage"] > plain["coverage"], most["ndcg"] < plain["ndcg"]) == (True, True)


def test_a_split_by_time_alone_needs_times(dated, tmp_path):
    by_time = replace(QUICK, split="time")
    (pair,) = output.write(evaluate(dated, [], ["music"], by_time, silently), tmp_path)["pairs"]
    page = (tmp_path / "report.html").read_text()
    assert (pair["split"], "Trending" in pair["algorithms"], "CD-SVD" in page) == ("time", True, False)
    with pytest.raises(InvalidError, match="ratings of book have times"):
        evaluate(dated, [], ["book"], by_time, silently)


def test_the_report_says_whom_a_source_helps():
    def band(least, most, low, users=50):
        lift = {"CD-LCCA without source": {"ndcg": {"low": low}}}
        return {"least": least, "most": most, "users": users, "differences": lift}

    cold = [band(1, 1, -0.1), band(2, 2, 0.1), band(3, 4, 0.1), band(5, 9, 0.1, users=5), band(10, None, 0.1)]
    pair = {"source": "book", "target": "music", "cold": {"by_source_profile": cold}}
    assert for_whom(pair | {"by_target_profile": [band(0, 0, 0.1), band(1, 1, -0.1)]}) == (
        "Of people new to music, it clearly helps those with 2 to 4, or 10 or more ratings in book. "
        "Once they have ratings in music, no group is clearly helped."
    )
