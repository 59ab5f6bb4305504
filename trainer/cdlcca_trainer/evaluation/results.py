"""Everything that an evaluation found, as `results.json` holds it. docs/evaluation.md gives the layout."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cdlcca_models import Rows
from cdlcca_models.data.domain import DomainData, shared_users
from cdlcca_models.kernels.columns import column_counts
from cdlcca_store.times import to_datetime
from cdlcca_trainer.evaluation import protocol
from cdlcca_trainer.evaluation.experiment import Evaluation, PairRuns
from cdlcca_trainer.evaluation.figures import MetricFrames, compare, correlations, over_folds
from cdlcca_trainer.evaluation.names import IN_THE_PAPER, NO_SOURCE, OURS, TRENDING
from cdlcca_trainer.evaluation.runs import Run
from cdlcca_trainer.measuring.verdicts import verdict

Json = dict[str, Any]

_PROFILE_SIZES = 0, 1, 2, 3, 5, 10, 20, 50, 100, None  # where each band starts


def summarise(evaluation: Evaluation) -> Json:
    """Returns the figures of an `evaluation`, as `results.json` holds them."""
    pairs = [_pair(pair) for pair in evaluation.pairs]
    domains = {each.name: each for pair in evaluation.pairs for each in (pair.source, pair.target)}
    rated = _pooled(
        [pair.metrics["warm"] for pair in evaluation.pairs if pair.target.scale and pair.split == "users"]
    )
    return {
        "pairs": pairs,
        "skipped": [
            {"source": source, "target": target, "shared_users": count}
            for (source, target), count in evaluation.skipped.items()
        ],
        "domains": {
            name: _size(domain, domain.ratings.together(Rows.join))
            for name, domain in sorted(domains.items())
        },
        "by_target_profile": _bands(rated, "target_ratings") if rated else [],
        "error_correlations": _error_correlations(pairs, rated) if rated else None,
        "protocol": {
            **asdict(evaluation.protocol),
            "validation_share": protocol.VALIDATION_SHARE,
            "most_ratings_for_choosing": protocol.MOST_RATINGS_FOR_CHOOSING,
            "most_users_ranked": protocol.MOST_USERS_RANKED,
            "threads_a_fit": evaluation.threads,
            "versions": {name: version(name) for name in ("cdlcca", "cornac")},
        },
    }


def _pair(pair: PairRuns) -> Json:
    warm, cold = pair.metrics["warm"], pair.metrics["cold"]
    users, at_the_start = shared_users(pair.source, pair.target), _with_coverage(cold)
    # The verdict is on users with no rating in the target. A timeline's stands before a random split's.
    change = at_the_start["differences"][TRENDING if pair.split == "time" else NO_SOURCE]
    timeline = pair.timeline and _pair(pair.timeline)
    own_verdict = verdict(at_the_start["users"], change["ndcg"], change["rmse"])
    return {
        "source": pair.source.name,
        "target": pair.target.name,
        "split": pair.split,
        "verdict": timeline["verdict"] if timeline else own_verdict,
        "timeline": timeline,
        "steps": _steps(pair) if pair.split == "time" else [],
        "variety": list(pair.runs[OURS][0].variety),
        **_with_coverage(warm),
        "by_target_profile": _bands(warm, "target_ratings"),
        "by_source_profile": _bands(warm, "source_ratings"),
        "cold": {**at_the_start, "by_source_profile": _bands(cold, "source_ratings")},
        "fits": {name: _fits(runs) for name, runs in pair.runs.items()},
        "shared": {
            side: _size(domain, domain.ratings.map(Rows.take, users).together(Rows.join))
            for side, domain in (("source", pair.source), ("target", pair.target))
        },
    }


def _steps(pair: PairRuns) -> list[Json]:
    steps = []
    for run in pair.runs[OURS]:
        frames = {
            start: {name: run.metrics[start, name] for name in names} for start, names in pair.metrics.items()
        }
        steps.append(
            {
                "time": to_datetime(run.starts).isoformat(),
                **{start: compare(each) for start, each in frames.items()},
            }
        )
    return steps


def _with_coverage(metrics: MetricFrames) -> Json:
    compared = compare(metrics)
    for name, figures in compared["algorithms"].items():
        figures["coverage"] = over_folds(metrics[name], "coverage")
    return compared


def _bands(metrics: MetricFrames, column: str) -> list[Json]:
    """Users by their number of ratings, from `least` to `most`."""
    sizes, bands = metrics[OURS][column].to_numpy(), []
    for least, stop in pairwise(_PROFILE_SIZES):
        inside = (sizes >= least) & (sizes < (stop or np.inf))
        if inside.any():
            some = {name: frame[inside] for name, frame in metrics.items()}
            bands.append({"least": least, "most": stop and stop - 1, **compare(some)})
    return bands


def _fits(runs: Sequence[Run]) -> Json:
    found = [each.correlations for each in runs if each.correlations is not None]
    shortest = min(map(len, found), default=0)
    return {
        "seconds": float(np.mean([each.fit_seconds for each in runs])),
        "choice_seconds": float(np.mean([each.choice_seconds for each in runs])),
        "chosen": [each.choice for each in runs],
        "canonical_correlations": np.mean([each[:shortest] for each in found], 0).tolist() if found else [],
    }


def _size(domain: DomainData, ratings: Rows) -> Json:
    users, count = int(np.count_nonzero(ratings.sizes)), len(ratings.items)
    items = int(np.count_nonzero(column_counts(ratings, domain.width)))
    return {
        "scale": domain.scale,
        "users": users,
        "items": items,
        "ratings": count,
        "density": count / (users * items),
    }


def _pooled(pairs: Sequence[MetricFrames]) -> MetricFrames:
    return {name: pd.concat([metrics[name] for metrics in pairs]) for name in (pairs[0] if pairs else ())}


def _error_correlations(pairs: Sequence[Json], pooled: MetricFrames) -> Json:
    """The paper's Table 2 is across pairs, which takes three, and two targets."""
    measured = [pair for pair in pairs if pair["algorithms"][OURS]["rmse"]]
    targets = len({pair["target"] for pair in measured})
    by_pair = {
        name: np.array([pair["algorithms"][name]["rmse"]["mean"] for pair in measured])
        for name in IN_THE_PAPER
    }
    judged = {name: pooled[name][pooled[name]["rated"] > 0] for name in IN_THE_PAPER}
    by_user = {
        name: np.sqrt(each["squared_error"] / each["rated"]).to_numpy() for name, each in judged.items()
    }
    return {
        "across_pairs": correlations(by_pair) if len(measured) > 2 and targets > 1 else None,
        "across_users": correlations(by_user),
    }
