"""From ratings in memory to a measured model: hold out, fit, choose the gains, measure, fit on everyone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from cdlcca_models import Model
from cdlcca_models.arrays import Vector
from cdlcca_models.fitting.domain import Domain
from cdlcca_models.fitting.gains import Gains
from cdlcca_models.fitting.interest import shared_users
from cdlcca_models.fitting.parts import Parts, fit_parts
from cdlcca_models.settings import Settings
from cdlcca_trainer.holdout import Fold, hold_out
from cdlcca_trainer.progress import Progress, part, silently
from cdlcca_trainer.ranking_gains import choose_ranking_gains
from cdlcca_trainer.rating_gains import choose_rating_gains
from cdlcca_trainer.report import PairFigures, Report, measure
from cdlcca_trainer.shortlists import join, shortlist


@dataclass(frozen=True)
class Fitted:
    model: Model
    report: Report
    correlations: dict[str, Vector]  # by domain


@threadpool_limits.wrap(limits=1, user_api="blas")  # see cdlcca_models.fitting.tall
def fit(
    sources: Sequence[Domain], target: Domain, settings: Settings, progress: Progress = silently
) -> Fitted:
    folds = hold_out(sources, target, settings.seed)
    share = 1 / (len(folds) + 1)

    def fitting(stage: str, number: int) -> Callable[[float], None]:
        within = part(progress, number * share, (number + 1) * share)
        return lambda fraction: within(stage, fraction)

    # No fold starts from another: that one saw this one's held-out users.
    trial_fits = [
        fit_parts(sources, fold.target, settings, done=fitting("Fitting without held-out users", number))
        for number, fold in enumerate(folds)
    ]
    progress("Choosing gains and measuring", 1 - share)
    gains = _choose_gains(Gains.default(len(sources), settings.half_trust), trial_fits, folds)
    report = _report(sources, target, [parts.model(gains) for parts in trial_fits], folds)

    start = trial_fits[0] if folds else None
    parts = fit_parts(sources, target, settings, start, fitting("Fitting on all users", len(folds)))
    model = parts.model(gains)
    correlations = {
        name: each.correlations for name, each in zip(model.domains, parts.interests, strict=True)
    }
    return Fitted(model, report, correlations)


def _choose_gains(default: Gains, fits: Sequence[Parts], folds: Sequence[Fold]) -> Gains:
    if not folds:
        return default
    models = [parts.model(default) for parts in fits]
    cases = list(zip(fits, models, folds, strict=True))
    cold = join([shortlist(parts, model, fold.cold) for parts, model, fold in cases])
    warm = join([shortlist(parts, model, fold.warm) for parts, model, fold in cases])
    return choose_rating_gains(choose_ranking_gains(default, cold, warm), models, folds)


def _report(
    sources: Sequence[Domain], target: Domain, models: Sequence[Model], folds: Sequence[Fold]
) -> Report:
    cold, names = [fold.cold for fold in folds], [source.name for source in sources]
    pairs = {
        source.name: PairFigures(
            shared_users=len(shared_users(source, target)), **measure(models, cold, [source.name])
        )
        for source in sources
    }
    return Report(
        ratings={domain.name: len(domain.ratings.items) for domain in [*sources, target]},
        pairs=pairs,
        cold=measure(models, cold, names),
        warm=measure(models, [fold.warm for fold in folds], [*names, target.name]),
    )
