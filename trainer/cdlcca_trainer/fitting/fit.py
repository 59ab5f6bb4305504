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
from cdlcca_models.text import TextReader
from cdlcca_models.text.describing import describe
from cdlcca_models.trends import Window
from cdlcca_trainer.fitting.candidates import CandidateGenerator, CandidateScores
from cdlcca_trainer.fitting.dislike_weights import choose_dislike_weights
from cdlcca_trainer.fitting.ranking_weights import Stacker
from cdlcca_trainer.fitting.rating_weights import choose_rating_weights
from cdlcca_trainer.fitting.repeats import with_repeats
from cdlcca_trainer.fitting.signals import Signal, find_signal
from cdlcca_trainer.fitting.text_weights import choose_text_weights
from cdlcca_trainer.fitting.trends import PastFit, helpful_timeline, with_plan, with_trends
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.measuring.report import Report, make_report, with_silent_sources
from cdlcca_trainer.measuring.splits import Fold
from cdlcca_trainer.measuring.timeline import Timeline
from cdlcca_trainer.progress import Progress, part, silently

_NOT_WORTH_A_FIT = 0.05  # of a domain's users
_LEFT_TO_TRENDS = 0.005  # of the target's ratings: the latest, which the live terms hold anyway
_FOLDS_END, _MEASURING_END, _REPLAY_START = 0.7, 0.8, 0.92  # for the progress bar


@dataclass(frozen=True)
class Fitted:
    """What a fit gives.

    Attributes:
        model: The model.
        report: How it did on held-out users, or on the latest ratings.
        correlations: Each domain's canonical correlations.
        window: What its trends were worked out from, if it has any. `user_numbers` tells its raters.
    """

    model: Model
    report: Report
    correlations: dict[str, Vector]
    window: Window | None = None

    def notes(self, settings: FitSettings) -> dict[str, Any]:
        """Returns what the manifest keeps beside a model that was fitted under these `settings`."""
        correlations = {domain: found.tolist() for domain, found in self.correlations.items()}
        return {"settings": asdict(settings), "held_out": self.report, "correlations": correlations}


def fit(
    sources: Sequence[DomainData],
    target: DomainData,
    settings: FitSettings,
    progress: Progress = silently,
    tuned_on: Positions | None = None,
    texts: TextReader | None = None,
) -> Fitted:
    """Fits and measures the model of one target.

    Args:
        sources: The domains to predict from. One that shows no signal is left out.
        target: The domain to predict.
        settings: The fit's settings.
        progress: Is told the stage, and the fraction that is done.
        tuned_on: The users who chose the settings, and so are left out of the report.
        texts: Gives the text of each domain's items. It is read in this process, even for a fit on a cluster.
    """
    with own_threads():
        fitted = _fit_in_time(sources, target, settings, progress, tuned_on, texts)
        return replace(fitted, model=with_repeats(fitted.model, target, settings.seed))


def _fit_in_time(
    sources: Sequence[DomainData],
    target: DomainData,
    settings: FitSettings,
    progress: Progress,
    tuned_on: Positions | None,
    texts: TextReader | None,
) -> Fitted:
    """The fit for whole catalogues, with their text, and with the terms that know the time if those help."""
    domains, timeline = [*sources, target], helpful_timeline(sources, target, settings)
    *compact, own = (domain.compact[0] for domain in domains)
    fitted, past = _fit(FitInputs(compact, own, settings), timeline, progress, tuned_on)
    codes = {domain.name: domain.compact[1] for domain in domains}
    model = fitted.model.widened(codes)
    if texts:
        used = [domain for domain in domains if domain.name in model.domains]
        model = describe(model, texts, partial(choose_text_weights, model, used, settings.seed))
    if not timeline or not past:
        return replace(fitted, model=with_plan(model, domains, settings))
    progress("Replaying the latest ratings", _REPLAY_START)
    model, report = with_trends(model, past.widened(codes), timeline, settings, tuned_on)
    if report is None:
        return replace(fitted, model=model)
    silent = {name: each for name, each in fitted.report["pairs"].items() if name not in model.domains}
    report["pairs"] = dict(sorted((report["pairs"] | silent).items()))
    return replace(fitted, model=model, report=report, window=timeline.only([*model.domains]).window)


def _fit(
    inputs: FitInputs, timeline: Timeline | None, progress: Progress, tuned_on: Positions | None
) -> tuple[Fitted, PastFit | None]:
    """With a `timeline`, the folds are of the ratings before its steps, and one fold's fit is given too."""
    sources, target = inputs.sources, inputs.target
    folds = UserHoldout(inputs.settings.seed).split(
        sources, timeline.past(target, times=False) if timeline else target
    )
    fits = _fit_folds(folds, inputs.settings, part(progress, 0, _FOLDS_END))
    progress("Measuring", _FOLDS_END)
    models = [each.model(each.default_weights()) for each in fits]
    signals = {source.name: find_signal(source.name, models, folds) for source in sources}
    if silent := {name: signal.users for name, signal in signals.items() if signal.is_absent}:
        # From the start, so that the model is exactly the one that those sources' absence would give.
        del fits, models
        others = replace(inputs, sources=[source for source in sources if source.name not in silent])
        fitted, past = _fit(others, timeline, part(progress, _FOLDS_END, 1), tuned_on)
        return replace(fitted, report=with_silent_sources(fitted.report, sources, target, silent)), past

    weights, models = _choose_weights(list(signals.values()), fits, models, folds) if folds else (None, [])
    unseen = folds if tuned_on is None else [f.of_users(np.setdiff1d(f.cold.users, tuned_on)) for f in folds]
    report = make_report(sources, target, models, unseen)
    past = PastFit(models[0], folds[0].cold.users, folds[0].target.raters) if timeline and folds else None
    del models

    final = _fit_everyone(inputs, fits, folds, part(progress, _MEASURING_END, _REPLAY_START))
    correlations = {domain: each.canonical.correlations for domain, each in final.maps.items()}
    return Fitted(final.model(weights or final.default_weights()), report, correlations), past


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
        held = len(inputs.target.rows_of(folds[0].cold.users).items)
        if folds[0].target.size + held >= (1 - _LEFT_TO_TRENDS) * inputs.target.size:
            return fits[0].with_users(inputs, folds[0].cold.users)
    return FittedTerms.fit(replace(inputs, start=fits[0].terms if fits else {}), done)
