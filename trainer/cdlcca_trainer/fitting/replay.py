"""Scores every variant of the live terms, on a few candidates for each user of each step of a timeline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cdlcca_models import NO_ITEM, Model, Rows
from cdlcca_models.data.history import HOUR, History, dates
from cdlcca_models.kernels.arrays import CodeTable, Doubles, Mask, Matrix, Positions
from cdlcca_models.kernels.products import sparse_at
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Decoder, Ranker
from cdlcca_models.terms.popularity import Popularity
from cdlcca_models.terms.recent import Copicks, NextPicks
from cdlcca_models.trends.fold_in import fold_in
from cdlcca_models.trends.links import ANYWHERE, NEARBY, Linker
from cdlcca_models.trends.live import trending_rows
from cdlcca_models.trends.picks import VISIT_HOURS
from cdlcca_trainer.measuring.metrics import hits
from cdlcca_trainer.measuring.splits import TestSet
from cdlcca_trainer.measuring.timeline import Step

# A user's candidates are the best by forecast and co-picks, next picks, trending maps and fitted terms.
_BY_TRENDS, _BY_NEXT, _BY_MAPS, _BY_FIT = 32, 10, 10, 10
# A step tests so many users of each kind, and more in a large window, whose links cost more than they do.
_LEAST_USERS, _PICKS_A_USER = 1000, 300


class Replayed(NamedTuple):
    """A row for each time that a user was tested.

    Attributes:
        users: The user's number.
        warm: Whether they had a rating in the target.
        weights: How much one of their hits counts.
        listed: Rows × candidates: false where there is no candidate, or one that is there twice.
        picked: Rows × candidates: whether the user went on to like it.
        scores: Rows × candidates × variants: the forecasts, each domain's co-picks, the trending maps,
            the next picks at any time, the same during a visit, and the sum of the fitted terms.
    """

    users: Positions
    warm: Mask
    weights: Doubles
    listed: Mask
    picked: Mask
    scores: Matrix

    @classmethod
    def join(cls, parts: Sequence["Replayed"]) -> "Replayed":
        """Returns the rows of all the `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def of(self, rows: Mask) -> "Replayed":
        """Returns only these `rows`."""
        columns: list[Any] = [column[rows] for column in self]
        return Replayed(*columns)


def replay(model: Model, step: Step, half_life: float, least_raters: int) -> Replayed:
    """Scores the variants for the users of a `step`.

    Args:
        model: A fit on ratings from before the step, with a plan but no live terms.
        step: The step.
        half_life: The half-life, in picks, that the live terms would have.
        least_raters: The privacy floor.
    """
    picks = step.picks.damped(half_life)
    forecasts = picks.forecasts(half_life)
    anywhere, nearby = (Linker(step.history, picks, reach, least_raters) for reach in (ANYWHERE, NEARBY))
    users = max(_LEAST_USERS, len(picks.items) // _PICKS_A_USER)
    tests = [_some_who_liked(test, users) for test in (step.cold, step.warm, step.midway)]
    histories = [step.reader.read(test.ratings, len(test)) for test in tests]
    # Only the links from these users' own items are ever read.
    recent, last = (_columns_read(term, histories, len(anywhere)) for term in (_recent, _last))
    copicks = [anywhere.links(weights, recent) for weights in picks.copick_weights(half_life, forecasts)]
    next_picks = nearby.links(picks.next_pick_weights(half_life), last)
    new_items = fold_in(model, step.window.ratings)
    items, rows = trending_rows(model, forecasts, new_items)
    rows[:, model.ranker.columns[Popularity.kind]] = 0
    maps = Ranker.build({"maps": DenseDecoder(items, rows)}, 0)
    variants = _Variants(model.with_terms([], new_items), step, forecasts, copicks, maps, next_picks)
    return Replayed.join(list(map(variants.score, tests, histories, (False, False, True))))


def _some_who_liked(test: TestSet, users: int) -> TestSet:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(test.liked.sizes))
    return test.of(np.sort(rows[:users]))


def _recent(history: History) -> Rows:
    return history.rows.with_values(Copicks().features(history, np.zeros(len(history.rows), np.int64)).values)


def _last(history: History) -> Rows:
    return NextPicks().features(history, np.zeros(len(history.rows), np.int64))


def _columns_read(features: Callable[[History], Rows], histories: Sequence[History], width: int) -> Mask:
    rows = Rows.join([features(history) for history in histories])
    return np.bincount(rows.items[rows.values != 0], minlength=width) > 0


@dataclass(frozen=True)
class _Variants:
    model: Model
    step: Step
    forecasts: Matrix
    copicks: list[Rows]
    maps: Ranker
    next_picks: Rows

    def score(self, test: TestSet, history: History, midway: bool) -> Replayed:
        seen, recent, last = test.ratings[self.model.target], _recent(history), _last(history)
        users = replace(self.model, predictor=None).encode(test.ratings, len(test))
        items = np.hstack(
            [
                self._best(recent, self.copicks[1], seen, _BY_TRENDS, 2),
                self._best(last, self.next_picks, seen, _BY_NEXT, 10),
                self.maps.top(users.vectors, [], seen, _BY_MAPS, self.maps.known)[0],
                self.model.top(users, _BY_FIT)[0],
            ]
        )
        items.sort(1)
        listed = np.diff(items, prepend=NO_ITEM) > 0
        scores = [*np.pad(self.forecasts, ((0, 0), (0, 1)))[:, np.minimum(items, self.forecasts.shape[1])]]
        for domain in range(history.domains):
            features = recent.where(recent.items % history.domains == domain)
            scores += [sparse_at(features, links, items) for links in self.copicks]
        scores.append(np.nan_to_num(self.maps.scores(users.vectors, [], items)))
        since = self.step.picks.visits_since(self.step.history)
        visiting = history.latest_hours() >= (dates(test.truth, ()) / HOUR - VISIT_HOURS if midway else since)
        following = sparse_at(last, self.next_picks, items)
        scores += [following, following * visiting[:, None], np.nan_to_num(self.model.scores(users, items))]
        weights, picked = 1 / np.sqrt(test.liked.sizes), hits(test.liked, items) & listed
        return Replayed(test.users, seen.sizes > 0, weights, listed, picked, np.stack(scores, -1))

    def _best(self, features: Rows, links: Rows, seen: Rows, count: int, ratio: float) -> CodeTable:
        """By the forecast plus the links, which add `ratio` times as much to the leading items."""
        forecast = self.forecasts[1] + self.forecasts[2] / 4
        leading = np.argsort(-forecast, kind="stable")[:20].astype(np.int32)
        added = np.abs(sparse_at(features, links, np.tile(leading, (len(seen), 1)))).sum()
        prior = (added or 1) / (ratio * max(len(seen) * forecast[leading].sum(), 1e-20))
        decoders: dict[str, Decoder] = {"prior": DenseDecoder.whole(forecast[:, None]), "links": links}
        ranker = Ranker.build(decoders, 0)
        items, _ = ranker.top(
            np.full((len(seen), 1), prior, np.float32), [features], seen, count, forecast > 0
        )
        return items
