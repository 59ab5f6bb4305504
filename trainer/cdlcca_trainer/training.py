"""Trains from the store, and publishes what passes the checks."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from cdlcca_models import Rows, files
from cdlcca_models.fitting.domain import Domain
from cdlcca_models.settings import Settings
from cdlcca_store import DomainRatings, ModelRecord, Snapshot, Store
from cdlcca_trainer.fit import Fitted, fit
from cdlcca_trainer.progress import Progress, part, silently
from cdlcca_trainer.report import Report
from cdlcca_trainer.request import Plan, Request

_LOADING_SHARE = 0.05


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    model: str
    report: Report
    activated: bool
    refusal: str | None  # why the model was kept but must not answer


def train(store: Store, request: Request, progress: Progress = silently) -> list[Outcome]:
    request.check(store)
    progress("Loading ratings", 0)
    snapshot = store.ratings.snapshot(on_wait=lambda: progress("Waiting for an import to finish", 0))
    active = store.registry.active()
    plans = request.plans(snapshot, active)
    # One object a domain, so that its offsets and counts are worked out once for all the pairs.
    domains = {name: _domain(ratings) for name, ratings in snapshot.domains.items()}

    outcomes, share = [], (1 - _LOADING_SHARE) / len(plans)
    for number, plan in enumerate(plans):
        start = _LOADING_SHARE + number * share
        within = part(progress, start, start + share, prefix=f"{plan.target}: ")
        sources = [domains[name] for name in plan.sources]
        fitted = fit(sources, domains[plan.target], Settings.of(plan.overrides), within)
        within("Publishing", 1)
        name = _publish(store, snapshot, plan, fitted)
        refusal = _refusal(name, fitted, active.get(plan.target))
        activated = request.activate and not refusal and store.registry.promote(name)
        outcomes.append(Outcome(plan, name, fitted.report, activated, refusal))
    store.registry.prune()
    return outcomes


def _domain(ratings: DomainRatings) -> Domain:
    stored = ratings.domain
    scale = (stored.scale.low, stored.scale.high) if stored.scale else None
    rows = Rows(ratings.indptr, ratings.items, ratings.values)
    return Domain(stored.name, stored.id, rows, ratings.item_count, scale)


def _publish(store: Store, snapshot: Snapshot, plan: Plan, fitted: Fitted) -> str:
    name = f"{plan.target}-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(2)}"
    model = replace(fitted.model, name=name)
    metrics = {**fitted.report, "dropped": plan.dropped, "overrides": plan.overrides}
    notes = {
        "settings": asdict(Settings.of(plan.overrides)),
        "held_out": fitted.report,
        "correlations": {domain: found.tolist() for domain, found in fitted.correlations.items()},
    }
    target, *sources = (snapshot.domains[domain].domain for domain in (plan.target, *plan.sources))
    store.registry.publish(name, target, sources, metrics, lambda folder: files.write(model, folder, notes))
    return name


def _refusal(name: str, fitted: Fitted, active: ModelRecord | None) -> str | None:
    reason = _fault(fitted, active.metrics.get("ratings", {}) if active else {})
    return reason and (
        f"The model {name} was kept but not activated: {reason}. "
        f"To serve it all the same, run `cdlcca models activate {name}`."
    )


def _fault(fitted: Fitted, ratings_before: Mapping[str, int]) -> str | None:
    if not fitted.model.is_finite():
        return "some of its numbers are not finite"
    for domain, count in fitted.report["ratings"].items():
        if 2 * count < (before := ratings_before.get(domain, 0)):
            return f"it has {count:,} ratings of {domain}, under half of the active model's {before:,}"
    for figures in (fitted.report["cold"], fitted.report["warm"]):
        if figures["gain"] and figures["verdict"] == "worse than popularity":
            return f"on held-out users it ranks {-figures['gain']['mean']:.0%} worse than the popular list"
    return None
