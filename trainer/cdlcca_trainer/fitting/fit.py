"""From ratings in memory to a measured model: hold out, fit, choose the gains, measure, fit on everyone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from cdlcca_models import Model
from cdlcca_models.data.domain import DomainData
from cdlcca_models.fitted_terms import Parts, fit_parts
from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.settings import FitSettings
from cdlcca_models.weights import Gains
from cdlcca_trainer.fitting.candidates import Lister, join
from cdlcca_trainer.fitting.ranking_weights import choose_ranking_gains
from cdlcca_trainer.fitting.rating_weights import choose_rating_gains
from cdlcca_trainer.fitting.signals import Signal, find_signal
from cdlcca_trainer.measuring.report import Report, make_report, with_silent_sources
from cdlcca_trainer.measuring.splits import Fold, hold_out
from cdlcca_trainer.progress import Progress, part, silently

_NOT_WORTH_A_FIT = 0.05  # of a domain's users
_TRIALS_END, _MEASURING_END = 0.7, 0.85  # for the progress bar


@dataclass(frozen=True)
class Fitted:
    model: Model
    report: Report
    correlations: dict[str, Vector]  # by domain

    def notes(self, settings: FitSettings) -> dict[str, Any]:
        """What the model's manifest keeps beside the model."""
        correlations = {domain: found.tolist() for domain, found in self.correlations.items()}
        return {"settings": asdict(settings), "held_out": self.report, "correlations": correlations}


def fit(
    sources: Sequence[DomainData], target: DomainData, settings: FitSettings, progress: Progress = silently
) -> Fitted:
    with own_threads():
        return _fit(sources, target, settings, progress)


def _fit(
    sources: Sequence[DomainData], target: DomainData, settings: FitSettings, progress: Progress
) -> Fitted:
    folds = hold_out(sources, target, settings.seed)
    trials = _fit_trials(sources, folds, settings, part(progress, 0, _TRIALS_END))

    progress("Measuring", _TRIALS_END)
    gains = Gains.default(len(sources), settings.half_trust)
    models = [parts.model(gains) for parts in trials]
    signals = [find_signal(source.name, models, folds) for source in sources]
    if silent := {
        each.name: signal.users for each, signal in zip(sources, signals, strict=True) if signal.is_absent
    }:
        # From the start, so that the model is exactly the one that those sources' absence would give.
        del trials, models
        others = [source for source in sources if source.name not in silent]
        fitted = _fit(others, target, settings, part(progress, _TRIALS_END, 1))
        return Fitted(
            fitted.model, with_silent_sources(fitted.report, sources, target, silent), fitted.correlations
        )
    if folds:
        gains = _choose_gains(gains, signals, trials, models, folds)
    models = [parts.model(gains) for parts in trials]
    report = make_report(sources, target, models, folds)
    del models

    finishing = partial(part(progress, _MEASURING_END, 1), "Fitting on all users")
    finishing(0)
    fewest_users = min(each.users for each in [*sources, target])
    if folds and len(folds[0].users) < _NOT_WORTH_A_FIT * fewest_users:
        parts = trials[0].with_users(target, folds[0].users, settings)
    else:
        parts = fit_parts(sources, target, settings, trials[0] if folds else None, finishing)
    model = parts.model(gains)
    correlations = (each.canonical.correlations for each in parts.interests)
    return Fitted(model, report, dict(zip(model.domains, correlations, strict=True)))


def _fit_trials(
    sources: Sequence[DomainData], folds: Sequence[Fold], settings: FitSettings, progress: Progress
) -> list[Parts]:
    """No fold starts from another, which saw its held-out users."""
    trials = []
    for number, fold in enumerate(folds):
        done = partial(part(progress, number / len(folds), (number + 1) / len(folds)), "Fitting")
        done(0)
        trials.append(fit_parts(sources, fold.target, settings, done=done))
    return trials


def _choose_gains(
    default: Gains,
    signals: Sequence[Signal],
    trials: Sequence[Parts],
    models: Sequence[Model],
    folds: Sequence[Fold],
) -> Gains:
    cases = list(zip(trials, models, folds, strict=True))
    cold = join([Lister(model, fold.cold).shortlists(parts) for parts, model, fold in cases])
    warm = join([Lister(model, fold.warm).shortlists(parts) for parts, model, fold in cases])
    return choose_rating_gains(choose_ranking_gains(default, signals, cold, warm), models, folds)
