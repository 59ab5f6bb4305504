"""Gives a fitted model its live terms, and judges it on the latest ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdlcca_models import Model
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.history import HistoryReader
from cdlcca_models.data.trend_plan import TrendPlan, TrendWeights
from cdlcca_models.kernels.arrays import Codes, Positions, Vector
from cdlcca_models.kernels.threads import over_items
from cdlcca_models.settings import FitSettings
from cdlcca_models.trends import refresh
from cdlcca_models.trends.fold_in import fold_in_factors
from cdlcca_trainer.fitting.replay import Replayed, replay
from cdlcca_trainer.fitting.time_signals import times_tell
from cdlcca_trainer.fitting.trend_weights import choose_trend_weights, fit_suffices, trending_alone
from cdlcca_trainer.measuring.latest import drawn_users, history_reader, user_numbers
from cdlcca_trainer.measuring.report import Report
from cdlcca_trainer.measuring.time_report import report_on_steps
from cdlcca_trainer.measuring.timeline import Timeline
from cdlcca_trainer.measuring.trending import TrendingLists, best_half_life, best_list

_FOLD_IN_USERS = 3000
_FEW_HIDDEN = 0.05  # of the target's users
_SHORTENING = 0.8  # The forecasts reach further above the model's half-life than below it.
_LEAST_HALF_LIFE = 100.0  # picks; under a shorter one, a few accounts could make a trend


class PastFit(NamedTuple):
    """A model of the ratings before a timeline's steps.

    Attributes:
        model: The model, with no live terms.
        hidden: The users whose ratings in the target it did not see.
        raters: Each item's number of ratings in what it saw.
    """

    model: Model
    hidden: Positions
    raters: Vector

    def widened(self, codes: Mapping[str, Codes]) -> "PastFit":
        """Returns the same for whole catalogues. See `Model.widened` for the `codes`."""
        raters = np.append(self.raters, np.float32(0))[codes[self.model.target]]
        return PastFit(self.model.widened(codes), self.hidden, raters)


def helpful_timeline(
    sources: Sequence[DomainData], target: DomainData, settings: FitSettings
) -> Timeline | None:
    """Returns the timeline of a `target` and its `sources`, if its times tell something and
    the `settings` allow.
    """
    timeline = Timeline.of(sources, target) if settings.trends else None
    return timeline if timeline and times_tell(timeline) else None


def with_plan(
    model: Model, domains: Sequence[DomainData], settings: FitSettings, reader: HistoryReader | None = None
) -> Model:
    """Returns the `model` with what a refresh needs to score new items, and as yet no terms
    that know the time.

    Args:
        model: A model that was fitted on the domains.
        domains: The sources and then the target. Those that the model left out are passed over.
        settings: The fit's settings.
        reader: The reader of the model's domains, if there is one already.
    """
    domains = [domain for domain in domains if domain.name in model.domains]
    reader, target = reader or history_reader(domains), domains[-1]
    users = drawn_users(target, _FOLD_IN_USERS / max(target.users, 1))
    ratings = {domain.name: domain.rows_of(users) for domain in domains}
    factors = fold_in_factors(
        model, reader.weightings[target.name], ratings, len(users) / max(target.users, 1)
    )
    return replace(model, trends=TrendPlan(reader, settings.least_raters, factors, None))


def with_trends(
    model: Model, past: PastFit, timeline: Timeline, settings: FitSettings, tuned_on: Positions | None
) -> tuple[Model, Report | None]:
    """Chooses the weights of the live terms by replaying a timeline, and measures them on it.

    Args:
        model: The model of all the ratings.
        past: The model of those before the timeline's steps.
        timeline: The timeline.
        settings: The fit's settings.
        tuned_on: The users who chose the settings, and so are left out of the report.

    Returns:
        The model with the live terms of the latest ratings, and its report. Where the fitted terms do as
        well alone, the model has no such terms and there is no report.
    """
    timeline = timeline.only([*model.domains])
    model = with_plan(model, timeline.domains, settings, timeline.reader)
    planned = with_plan(past.model, timeline.domains, settings, timeline.reader)
    steps = list(timeline.steps(_enough_hidden(past.hidden, timeline), settings.seed))
    lists = over_items(lambda step: TrendingLists.at(step, past.raters), steps)
    pairs = zip(lists, steps, strict=True)
    found = [each.ndcg(test) for each, step in pairs for test in (step.cold, step.warm)]
    half_life = max(_LEAST_HALF_LIFE, _SHORTENING * best_half_life(found))
    replayed = Replayed.join(
        over_items(lambda step: replay(planned, step, half_life, settings.least_raters), steps)
    )
    weights = choose_trend_weights(replayed, half_life)
    if fit_suffices(replayed, weights):
        return model, None

    # The users who are measured take no part in choosing the weights that they are measured under.
    everyone = np.unique(np.concatenate([test.users for step in steps for test in (step.cold, step.warm)]))
    measured = (
        np.delete(everyone, slice(None, None, 3)) if tuned_on is None else np.setdiff1d(everyone, tuned_on)
    )
    rehearsed = choose_trend_weights(replayed.of(~np.isin(replayed.users, measured)), half_life)
    report = report_on_steps(
        timeline, _weighted(planned, rehearsed), steps, lists, best_list(found), measured
    )
    for kind in report["fallback"]:
        weights = trending_alone(weights, replayed, warm=kind == "warm")
    return refresh(_weighted(model, weights), timeline.window), report


def _enough_hidden(hidden: Positions, timeline: Timeline) -> Positions:
    """Where a fit held out few of very many users, others stand in as cold: no one of them moved it much."""
    if len(hidden) >= _FEW_HIDDEN * timeline.domains[-1].users:
        return hidden
    return np.union1d(hidden, user_numbers(timeline.window.raters)[::6])


def _weighted(model: Model, weights: TrendWeights) -> Model:
    assert model.trends is not None
    return replace(model, trends=replace(model.trends, weights=weights))
