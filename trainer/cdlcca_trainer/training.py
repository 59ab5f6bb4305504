"""Trains from the store, and publishes what passes the checks."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from cdlcca_models.data.domain import DomainData
from cdlcca_models.format.layout import write_model
from cdlcca_models.kernels.arrays import Positions
from cdlcca_store import ModelRecord, Store, UnavailableError
from cdlcca_store.freshness import checkpoint
from cdlcca_store.refresh_state import Checkpoint, RefreshState, identities
from cdlcca_trainer.fitting.fit import Fitted, fit
from cdlcca_trainer.fitting.trends import helpful_timeline
from cdlcca_trainer.loading import Loaded, load
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.measuring.report import Report
from cdlcca_trainer.measuring.timeline import TimeHoldout
from cdlcca_trainer.progress import Progress, part, silently
from cdlcca_trainer.refreshing.handover import promote
from cdlcca_trainer.request import Plan, TrainingRequest
from cdlcca_trainer.side_by_side import side_by_side
from cdlcca_trainer.texts import StoredTexts
from cdlcca_trainer.tuning.search import tune, users_to_tune_on

_LOADING_SHARE, _TUNING_SHARE = 0.05, 0.75


@dataclass(frozen=True)
class TrainingOutcome:
    """What a training did for one target: the name of its new `model`, and whether that is active."""

    plan: Plan
    model: str
    report: Report
    activated: bool
    refusal: str | None  # why the model was kept but must not answer


def train(store: Store, request: TrainingRequest, progress: Progress = silently) -> list[TrainingOutcome]:
    """Fits, measures and publishes a model for each target, and then prunes old ones.

    Args:
        store: Where the ratings are, and where the models go.
        request: What to train.
        progress: Called with the current stage and the fraction that is done.

    Returns:
        What became of each target.
    """
    request.check(store)
    texts = checkpoint(store).texts  # first, so that a refresh misses no change
    with load(store, request.scheduler or store.settings.scheduler, progress) as loaded:
        moment = Checkpoint(list(loaded.cursor), identities(loaded.stored.values()), defaultdict(int, texts))
        outcomes = _train(store, loaded, moment, request, progress)
    with suppress(UnavailableError):  # the new models are good, and `models prune` reports what is left
        store.registry.prune()
    return outcomes


def _train(
    store: Store, loaded: Loaded, moment: Checkpoint, request: TrainingRequest, progress: Progress
) -> list[TrainingOutcome]:
    domains, active = loaded.domains, store.registry.active()
    plans = request.plans(domains, active)
    texts = StoredTexts(store, loaded.stored.values())

    def fit_plan(plan: Plan, overall: Progress) -> tuple[Plan, Fitted]:
        within, tuned_on = part(overall, 0, 1, prefix=f"{plan.target}: "), None
        sources, target = [domains[name] for name in plan.sources], domains[plan.target]
        if request.tune:
            plan, tuned_on = _tuned(plan, sources, target, part(within, 0, _TUNING_SHARE))
        fitting = part(within, _TUNING_SHARE * request.tune, 1)
        fitted = fit(sources, target, plan.settings, fitting, tuned_on, texts.read)
        within("Publishing", 1)
        return plan, replace(fitted, model=texts.noted_in(fitted.model))

    outcomes = []
    with closing(
        side_by_side(fit_plan, plans, [*domains.values()], part(progress, _LOADING_SHARE, 1))
    ) as fits:
        for plan, fitted in fits:
            fault = _fault(fitted, active.get(plan.target))
            name = _publish(store, loaded, moment, plan, fitted, fault)
            refusal = fault and _refusal(name, fault)
            activated = request.activate and not refusal and promote(store, name, fitted.window, loaded.users)
            outcomes.append(TrainingOutcome(plan, name, fitted.report, activated, refusal))
            del fitted  # A large catalogue's model must not lie in memory beside the next one's.
    return outcomes


def _tuned(
    plan: Plan, sources: Sequence[DomainData], target: DomainData, progress: Progress
) -> tuple[Plan, Positions]:
    timeline, seed = helpful_timeline(sources, target, plan.settings), plan.settings.seed
    splitter = TimeHoldout(timeline, seed) if timeline else UserHoldout(seed)
    folds = splitter.split([each.compact[0] for each in sources], target.compact[0])
    users = users_to_tune_on(folds)
    tuned = tune([fold.of_users(users) for fold in folds], plan.settings, plan.overrides, progress)
    return replace(plan, tuned=tuned), users


def _publish(
    store: Store, loaded: Loaded, moment: Checkpoint, plan: Plan, fitted: Fitted, fault: str | None
) -> str:
    name = f"{plan.target}-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(2)}"
    model = replace(fitted.model, name=name)
    metrics = {**fitted.report, "dropped": plan.dropped, "overrides": plan.overrides, "tuned": plan.tuned}
    if fault:
        metrics["held_back"] = fault
    notes = fitted.notes(plan.settings)
    target, *sources = (loaded.stored[domain] for domain in (plan.target, *plan.sources))
    state = RefreshState(moment.of([*plan.sources, plan.target]), model.as_of)
    store.registry.publish(
        name, target, sources, metrics, lambda folder: write_model(model, folder, notes), state
    )
    return name


def _refusal(name: str, reason: str) -> str:
    return (
        f"The model {name} was kept but not activated: {reason}. "
        f"To serve it all the same, run `cdlcca models activate {name}`."
    )


def _fault(fitted: Fitted, active: ModelRecord | None) -> str | None:
    ratings_before = active.metrics.get("ratings", {}) if active else {}
    if not fitted.model.is_finite():
        return "some of its numbers are not finite"
    for domain, count in fitted.report["ratings"].items():
        if 2 * count < (before := ratings_before.get(domain, 0)):
            return f"it has {count:,} ratings of {domain}, under half of the active model's {before:,}"
    if fitted.report["split"] == "time":
        return None  # Where it lost to the trending list, it has fallen back to that list.
    for figures in (fitted.report["cold"], fitted.report["warm"]):
        if figures["gain"] and figures["verdict"] == "worse than popularity":
            return f"on held-out users it ranks {-figures['gain']['mean']:.0%} worse than the popular list"
    return None
