"""From ratings in memory to a measured model: hold out, fit, choose the weights, measure, fit on everyone."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from cdlcca_models import Model
from cdlcca_models.data.domain import DomainData
from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.kernels.arrays import Positions, Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.term import FitInputs
from cdlcca_models.text import TextReader
from cdlcca_models.text.describing import describe
from cdlcca_models.trends import Window
from cdlcca_trainer.fitting.repeats import with_repeats
from cdlcca_trainer.fitting.text_weights import choose_text_weights
from cdlcca_trainer.fitting.trends import PastFit, helpful_timeline, with_plan, with_trends
from cdlcca_trainer.fitting.validation import cross_validate
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.measuring.report import Report, with_silent_sources
from cdlcca_trainer.measuring.splits import Fold
from cdlcca_trainer.measuring.timeline import Timeline
from cdlcca_trainer.progress import Progress, part, silently

_NOT_WORTH_A_FIT = 0.05  # of a domain's users
_LEFT_TO_TRENDS = 0.005  # of the target's ratings: the latest, which the live terms hold anyway
_FOLDS_END, _MEASURING_END, _REPLAY_START = 0.55, 0.6, 0.85  # for the progress bar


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


class _Timeless(NamedTuple):
    """A fit before it has text and the terms that know the time."""

    model: Model
    correlations: dict[str, Vector]
    silent: dict[str, int]  # for each source that was left out, the number of users that it was tested on
    measure: Callable[[], Report]  # on held-out users, which a replay may make needless
    past: PastFit | None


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
    found = _fit(FitInputs(compact, own, settings), timeline, progress, tuned_on)
    codes = {domain.name: domain.compact[1] for domain in domains}
    model, report, window = found.model.widened(codes), None, None
    if texts:
        used = [domain for domain in domains if domain.name in model.domains]
        model = describe(model, texts, partial(choose_text_weights, model, used, settings.seed))
    if timeline and found.past:
        progress("Replaying the latest ratings", _REPLAY_START)
        model, report = with_trends(model, found.past.widened(codes), timeline, settings, tuned_on)
        window = timeline.only([*model.domains]).window if report else None
    else:
        model = with_plan(model, domains, settings)
    report = with_silent_sources(report or found.measure(), compact, own, found.silent)
    return Fitted(model, report, found.correlations, window)


def _fit(
    inputs: FitInputs, timeline: Timeline | None, progress: Progress, tuned_on: Positions | None
) -> _Timeless:
    """With a `timeline`, the folds are of the ratings before its steps."""
    sources, target = inputs.sources, inputs.target
    folds = UserHoldout(inputs.settings.seed).split(
        sources, timeline.past(target, times=False) if timeline else target
    )
    validation = cross_validate(inputs, folds, part(progress, 0, _FOLDS_END), tuned_on, reported=not timeline)
    progress("Measuring", _FOLDS_END)
    if silent := {name: signal.users for name, signal in validation.signals.items() if signal.is_absent}:
        # From the start, so that the model is exactly the one that those sources' absence would give.
        del validation
        others = replace(inputs, sources=[source for source in sources if source.name not in silent])
        found = _fit(others, timeline, part(progress, _FOLDS_END, 1), tuned_on)
        return found._replace(silent={**found.silent, **silent})

    weights, fits, past = validation.weights(), validation.fits, None
    measure: Callable[[], Report] = validation.report
    if timeline and folds:
        past = PastFit(validation.models[0], folds[0].cold.users, folds[0].target.raters)
    else:
        measure = measure().copy  # now, so that the folds' models need not lie in memory beside the final one
    del validation

    final = _fit_everyone(inputs, fits, folds, part(progress, _MEASURING_END, _REPLAY_START))
    correlations = {domain: each.canonical.correlations for domain, each in final.maps.items()}
    return _Timeless(final.model(weights or final.default_weights()), correlations, {}, measure, past)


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
