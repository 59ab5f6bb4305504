"""Runs every algorithm on every fold of every pair."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import pandas as pd
from joblib import cpu_count

from cdlcca_models.data.domain import DomainData, count_shared
from cdlcca_models.settings import FitSettings
from cdlcca_store import InvalidError, Store
from cdlcca_store.domains import pick
from cdlcca_trainer.evaluation.algorithms import algorithms
from cdlcca_trainer.evaluation.names import OURS
from cdlcca_trainer.evaluation.parallel import run_all
from cdlcca_trainer.evaluation.protocol import EvaluationProtocol
from cdlcca_trainer.evaluation.runs import Run, Task
from cdlcca_trainer.evaluation.timeline import run_timeline
from cdlcca_trainer.fitting.trends import helpful_timeline
from cdlcca_trainer.loading import in_memory
from cdlcca_trainer.measuring.metrics import FEW_USERS
from cdlcca_trainer.measuring.timeline import Timeline
from cdlcca_trainer.progress import Progress


@dataclass(frozen=True)
class PairRuns:
    """Every algorithm's runs on one pair of a source and a target."""

    source: DomainData
    target: DomainData
    runs: dict[str, list[Run]]  # by algorithm, a run a fold or a step
    split: str = "users"
    timeline: "PairRuns | None" = None  # the same pair on a timeline, if it was tried on both

    @cached_property
    def metrics(self) -> dict[str, dict[str, pd.DataFrame]]:
        """Each user's metrics, by "warm" or "cold" and by algorithm. All frames have the same users."""
        joined: dict[str, dict[str, pd.DataFrame]] = {"warm": {}, "cold": {}}
        for runs in self.runs.values():
            for start, name in runs[0].metrics:
                joined[start][name] = pd.concat(
                    [each.metrics[start, name] for each in runs], ignore_index=True
                )
        return joined


@dataclass(frozen=True)
class Evaluation:
    """All the runs of one evaluation, with its protocol and the ids of its users."""

    protocol: EvaluationProtocol
    users: list[str]
    pairs: list[PairRuns]
    skipped: dict[tuple[str, str], int]  # pairs with too few shared users, and how many they have
    threads: int  # that each fit had


def evaluate(
    store: Store,
    sources: Sequence[str],
    targets: Sequence[str],
    protocol: EvaluationProtocol,
    progress: Progress,
    jobs: int | None = None,
) -> Evaluation:
    """Runs every algorithm on every pair of a source and a target.

    Args:
        store: Where the ratings are.
        sources: The names of the sources. With none, every domain is one.
        targets: The names of the targets. With none, every domain is one.
        protocol: The folds, the seed, the split and any fixed settings.
        progress: Called with the current stage and the fraction that is done.
        jobs: How many fits to run at a time. By default one a core, up to the number of folds.

    Returns:
        The runs of each pair.
    """
    stored = store.domains.all()
    for name in (*sources, *targets):
        pick(stored, name)
    progress("Loading ratings", 0)
    snapshot = store.ratings.snapshot(on_wait=lambda: progress("Waiting for an import to finish", 0))
    pairs, skipped = _pairs(in_memory(snapshot).domains, sources, targets)
    timelines = [_on_timeline(*pair, protocol, progress) for pair in pairs]
    if protocol.split == "time":
        return Evaluation(protocol, snapshot.users, list(filter(None, timelines)), skipped, cpu_count())

    # The paper's protocol hides ratings at random, so the times of the others would give the future away.
    undated = {name: replace(each, times=None) for name, each in snapshot.domains.items()}
    if any(each.times is not None for each in snapshot.domains.values()):
        pairs, _ = _pairs(in_memory(replace(snapshot, domains=undated)).domains, sources, targets)

    tasks = [
        Task(source, target, fold, name, algorithm)
        for source, target in pairs
        for name, algorithm in algorithms(protocol, target.scale is not None).items()
        for fold in range(protocol.folds)
    ]
    jobs = jobs or min(cpu_count(), protocol.folds)
    threads = max(cpu_count() // jobs, 1)
    runs: dict[tuple[str, str], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for task, each in zip(tasks, run_all(tasks, protocol, jobs, threads, progress), strict=True):
        runs[task.source.name, task.target.name][task.name].append(each)
    found = [
        PairRuns(source, target, runs[source.name, target.name], timeline=timeline)
        for (source, target), timeline in zip(pairs, timelines, strict=True)
    ]
    return Evaluation(protocol, snapshot.users, found, skipped, threads)


def _on_timeline(
    source: DomainData, target: DomainData, protocol: EvaluationProtocol, progress: Progress
) -> PairRuns | None:
    settings = FitSettings.of({"seed": protocol.seed, **protocol.settings})
    if protocol.split is None:
        timeline = helpful_timeline([source], target, settings)
    else:
        timeline = Timeline.of([source], target) if protocol.split == "time" else None
    if timeline:
        progress(f"Replaying {source.name} → {target.name}", 0)
        return PairRuns(source, target, {OURS: run_timeline(timeline, settings)}, "time")
    if protocol.split == "time":
        raise InvalidError(
            f"Too few ratings of {target.name} have times for --split time. "
            "Import them with a timestamp column, name another --target, or use --split users."
        )
    return None


def _pairs(
    domains: Mapping[str, DomainData], sources: Sequence[str], targets: Sequence[str]
) -> tuple[list[tuple[DomainData, DomainData]], dict[tuple[str, str], int]]:
    shared = {
        (source, target): count_shared(domains[source], domains[target])
        for source, target in permutations(domains, 2)
        if source in (sources or domains) and target in (targets or domains)
    }
    if not shared:
        raise InvalidError(
            "The source must differ from the target."
            if len(domains) > 1
            else "An evaluation needs two domains. Add them with `cdlcca import DOMAIN FILE`."
        )
    skipped = {pair: count for pair, count in shared.items() if count < FEW_USERS}
    if len(skipped) == len(shared):
        source, target = max(shared, key=shared.__getitem__)
        raise InvalidError(
            f"An evaluation needs {FEW_USERS} users who have ratings in both domains, and {source} and "
            f"{target} have {shared[source, target]}. The same person must have the same user id in both."
        )
    return [(domains[pair[0]], domains[pair[1]]) for pair in shared if pair not in skipped], skipped
