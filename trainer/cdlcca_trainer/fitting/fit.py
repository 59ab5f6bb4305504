"""From ratings in memory to a measured model: hold out, fit, choose the weights, measure, fit on everyone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cdlcca_models import Model
from cdlcca_models.blend import BlendWeights
from cdlcca_models.data.domain import DomainData
from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.kernels.arrays import Positions, Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.term import FitInputs
from cdlcca_trainer.fitting.candidates import CandidateGenerator, CandidateScores
from cdlcca_trainer.fitting.dislike_weights import choose_dislike_weights
from cdlcca_trainer.fitting.ranking_weights import Stacker
from cdlcca_trainer.fitting.rating_weights import choose_rating_weights
from cdlcca_trainer.fitting.signals import Signal, find_signal
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.measuring.report import Report, make_report, with_silent_sources
from cdlcca_trainer.measuring.splits import Fold
from cdlcca_trainer.progress import Progress, part, silently

_NOT_WORTH_A_FIT = 0.05  # of a domain's users
_FOLDS_END, _MEASURING_END = 0.7, 0.85  # for the progress bar


@dataclass(frozen=True)
class Fitted:
    """A model, how it did on held-out users, and each domain's canonical correlations."""

    model: Model
    report: Report
    correlations: dict[str, Vector]

    def notes(self, settings: FitSettings) -> dict[str, Any]:
        """What the manifest keeps beside a model that was fitted under these `settings`."""
        correlations = {domain: found.tolist() for domain, found in self.correlations.items()}
        return {"settings": asdict(settings), "held_out": self.report, "correlations": correlations}


def fit(
    sources: Sequence[DomainData],
    target: DomainData,
    settings: FitSettings,
    progress: Progress = silently,
    tuned_on: Positions | None = None,
) -> Fitted:
    """Fits and measures the model of one target.

    Args:
        sources: The domains to predict from. One that shows no signal is left out.
        target: The domain to predict.
        settings: The fit's settings.
        progress: Is told the stage, and the fraction that is done.
        tuned_on: The users who chose the settings, and so are left out of the report.
    """
    with own_threads():
        *compact, own = (domain.compact[0] for domain in (*sources, target))
        fitted = _fit(FitInputs(compact, own, settings), progress, tuned_on)
        model = fitted.model.widened({domain.name: domain.compact[1] for domain in (*sources, target)})
        return replace(fitted, model=model)


def _fit(inputs: FitInputs, progress: Progress, tuned_on: Positions | None) -> Fitted:
    sources, target = inputs.sources, inputs.target
    folds = UserHoldout(inputs.settings.seed).split(sources, target)
    fits = _fit_folds(folds, inputs.settings, part(progress, 0, _FOLDS_END))
    progress("Measuring", _FOLDS_END)
    models = [each.model(each.default_weights()) for each in fits]
    signals = {source.name: find_signal(source.name, models, folds) for source in sources}
    if silent := {name: signal.users for name, signal in signals.items() if signal.is_absent}:
        # From the start, so that the model is exactly the one that those sources' absence would give.
        del fits, models
        others = replace(inputs, sources=[source for source in sources if source.name not in silent])
        fitted = _fit(others, part(progress, _FOLDS_END, 1), tuned_on)
        return replace(fitted, report=with_silent_sources(fitted.report, sources, target, silent))

    weights, models = _choose_weights(list(signals.values()), fits, models, folds) if folds else (None, [])
    unseen = folds if tuned_on is None else [f.of_users(np.setdiff1d(f.cold.users, tuned_on)) for f in folds]
    report = make_report(sources, target, models, unseen)
    del models

    final = _fit_everyone(inputs, fits, folds, part(progress, _MEASURING_END, 1))
    correlations = {domain: each.canonical.correlations for domain, each in final.maps.items()}
    return Fitted(final.model(weights or final.default_weights()), report, correlations)


def _fit_folds(folds: Sequence[Fold], settings: FitSettings, progress: Progress) -> list[FittedTerms]:
    """No fold starts from another, which saw its held-out users."""
    fits = []
    for number, fold in enumerate(folds):
        done = partial(part(progress, number / len(folds), (number + 1) / len(folds)), "Fitting")
        done(0)
        fits.append(FittedTerms.fit(FitInputs(fold.sources, fold.target, settings), done))
    return fits


def _choose_weights(
    signals: Sequence[Signal], fits: Sequence[FittedTerms], models: Sequence[Model], folds: Sequence[Fold]
) -> tuple[BlendWeights, list[Model]]:
    """From the folds' `models` under default weights, gives the chosen ones and the models under those."""
    cold = [CandidateGenerator(model, fold.cold) for model, fold in zip(models, folds, strict=True)]
    warm = [CandidateGenerator(model, fold.warm) for model, fold in zip(models, folds, strict=True)]
    scores = (CandidateScores.join(list(map(CandidateGenerator.scores, each, fits))) for each in (cold, warm))
    weights = choose_rating_weights(Stacker(fits[0]).choose(signals, *scores), models, folds)
    models = [each.model(weights) for each in fits]
    dislikes = choose_dislike_weights(models, cold, warm)
    return replace(weights, dislikes=dislikes), [model.with_dislike_weights(dislikes) for model in models]


def _fit_everyone(
    inputs: FitInputs, fits: Sequence[FittedTerms], folds: Sequence[Fold], progress: Progress
) -> FittedTerms:
    done = partial(progress, "Fitting on all users")
    done(0)
    fewest_users = min(each.users for each in [*inputs.sources, inputs.target])
    if folds and len(folds[0].cold) < _NOT_WORTH_A_FIT * fewest_users:
        return fits[0].with_users(inputs, folds[0].cold.users)
    return FittedTerms.fit(replace(inputs, start=fits[0].terms if fits else {}), done)
