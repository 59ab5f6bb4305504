"""Splits by time: learn from the past, and be judged on what came next, a step at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from cdlcca_models import Interactions, Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.history import History, HistoryReader, dates
from cdlcca_models.kernels.arrays import Mask, Positions
from cdlcca_models.trends import Window
from cdlcca_models.trends.picks import Picks
from cdlcca_trainer.measuring.latest import history_reader, is_dated, latest_window, user_numbers
from cdlcca_trainer.measuring.splits import Fold, Splitter, TestSet, liked_from

# A step is a hundredth of the target's ratings, within these bounds. Large steps have users enough in a few.
_STEP_SHARE, _LEAST_STEP, _MOST_STEP = 0.01, 100, 7000
_STEPS, _LARGE_STEPS = 10, 2
_MOST_REPLAYED = 0.3  # of the window's picks
_MOST_USERS = 1200  # of each kind, in one step
_END = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Step:
    """One moment of a replay. Items that nobody had rated yet stay in the truth, and count against everyone.

    Attributes:
        time: Everything before it is known, and nothing else.
        window: The window as it stood then.
        reader: What makes histories of ratings.
        cold: Users with no rating in the target yet, and what they rated there during the step.
        warm: The same for users who had some.
        midway: Users just before one of their picks in the step, which is their truth. Their own ratings are
            known up to it, as they are during a visit.
    """

    time: int
    window: Window
    reader: HistoryReader
    cold: TestSet
    warm: TestSet
    midway: TestSet

    @cached_property
    def history(self) -> History:
        """The histories of the window's raters."""
        return self.reader.read(self.window.ratings, len(self.window.raters))

    @cached_property
    def picks(self) -> Picks:
        """The window's picks."""
        return Picks.of(self.history, 1)


@dataclass(frozen=True)
class Timeline:
    """The latest ratings of a target, cut into steps.

    Attributes:
        domains: The sources and then the target.
        reader: What makes histories of their ratings.
        window: The window at the end.
        starts: The time at which each step starts. The last one takes all the rest.
    """

    domains: Sequence[DomainData]
    reader: HistoryReader
    window: Window
    starts: list[int]

    @classmethod
    def of(cls, sources: Sequence[DomainData], target: DomainData) -> Self | None:
        """Returns the timeline of a `target` and its `sources`, or None if too few of its
        ratings have times.
        """
        if not is_dated(target):
            return None
        domains = [*sources, target]
        reader = history_reader(domains)
        window = latest_window(domains, reader.stamps)
        history = reader.read(window.ratings, len(window.raters))
        times = np.sort(history.times[Picks.of(history).entries])
        step = int(np.clip(_STEP_SHARE * target.size, _LEAST_STEP, _MOST_STEP))
        count = min(_LARGE_STEPS if step == _MOST_STEP else _STEPS, int(_MOST_REPLAYED * len(times) / step))
        starts = np.unique(times[len(times) - step * np.arange(1, count + 1)])
        starts = starts[np.searchsorted(times, starts) >= _MOST_REPLAYED * len(times)]
        return cls(domains, reader, window, starts.tolist()) if len(starts) else None

    def only(self, names: Sequence[str]) -> Self:
        """Returns the timeline of just the domains with these `names`."""
        return replace(
            self,
            domains=[domain for domain in self.domains if domain.name in names],
            reader=replace(self.reader, weightings={name: self.reader.weightings[name] for name in names}),
            window=replace(self.window, ratings={name: self.window.ratings[name] for name in names}),
        )

    def past(self, domain: DomainData, *, times: bool = True) -> DomainData:
        """Returns the `domain` as it stood before the first step.

        Without its `times`, the copy is half the size.
        """
        ratings = domain.ratings.map(_before, self.starts[0], self.reader.stamps, times)
        return replace(domain, ratings=ratings, log=None)

    def steps(self, hidden: Positions, seed: int) -> Iterator[Step]:
        """Yields the steps, in order.

        Args:
            hidden: The numbers of users who never show a rating in the target, so that enough are cold.
            seed: Chooses the users of a step that has too many, and the picks that are tested midway.
        """
        target, random = self.domains[-1], np.random.default_rng(seed)
        numbers, late = user_numbers(self.window.raters), self.window.ratings[target.name]
        shown = np.flatnonzero(~np.isin(numbers, hidden))
        ratings = {name: rows.take(shown) for name, rows in self.window.ratings.items()}
        window = Window(self.window.raters[shown], ratings)
        for start, stop in pairwise([*self.starts, _END]):
            times = dates(late, ())
            users = np.unique(numbers[late.owners[(times >= start) & (times < stop)]])
            users = np.sort(random.permutation(users)[: 3 * _MOST_USERS])
            rows = {domain.name: domain.rows_of(users) for domain in self.domains}
            tests = _Tests(self, users, rows, np.isin(users, hidden), random)
            yield Step(start, window.before(start), self.reader, *tests.of_step(start, stop))


@dataclass(frozen=True)
class TimeHoldout(Splitter):
    """A splitter whose one fold fits on the ratings before a `timeline`'s steps, and tests on those."""

    timeline: Timeline
    seed: int

    def split(self, sources: Sequence[DomainData], target: DomainData) -> list[Fold]:
        """Returns the fold of the timeline's `sources` and `target`, whose items may have
        been numbered anew.
        """
        whole = replace(self.timeline, domains=[*sources, target], starts=self.timeline.starts[:1])
        hidden = user_numbers(whole.window.raters)[::5]
        past = whole.past(target).without(np.sort(hidden))
        (step,) = whole.steps(hidden, self.seed)
        cold, warm = (
            replace(test, truth=test.truth.where(past.raters[test.truth.items] > 0))
            for test in (step.cold, step.warm)
        )
        return [Fold(sources, past, cold, warm)]


@dataclass(frozen=True)
class _Tests:
    """Cuts some users' whole `rows` into what is known and what is to be foreseen."""

    timeline: Timeline
    users: Positions
    rows: dict[str, Interactions]
    hidden: Mask
    random: np.random.Generator

    def of_step(self, start: int, stop: int) -> tuple[TestSet, TestSet, TestSet]:
        target = self.timeline.domains[-1].name
        times = {name: dates(rows, self.timeline.reader.stamps) for name, rows in self.rows.items()}
        own, during = self.rows[target], (times[target] >= start) & (times[target] < stop)
        test = self._test({name: each < start for name, each in times.items()}, during)
        warm = test.ratings[target].sizes > 0

        # Ratings of one time stand in the order of their items, so their order is drawn at random.
        draws = {name: self.random.random(len(each)) for name, each in times.items()}
        drawn = self.random.permutation(np.flatnonzero(during))
        chosen = drawn[np.unique(own.owners[drawn], return_index=True)[1]]
        earlier = {}
        for name, rows in self.rows.items():
            time, draw = (each[target][chosen].repeat(rows.sizes) for each in (times, draws))
            earlier[name] = (times[name] < time) | ((times[name] == time) & (draws[name] < draw))
        midway = self._test(earlier, np.isin(np.arange(len(during)), chosen))
        return self._some(test, ~warm), self._some(test, warm), self._some(midway, ~self.hidden)

    def _test(self, known: dict[str, Mask], truth: Mask) -> TestSet:
        target = self.timeline.domains[-1]
        own = self.rows[target.name]
        known = known | {target.name: known[target.name] & ~self.hidden[own.owners]}
        ratings: dict[str, Rows] = {name: rows.where(known[name]) for name, rows in self.rows.items()}
        held = own.where(truth)
        return TestSet(
            self.users, ratings, held, liked_from(target, held), int(np.count_nonzero(target.raters))
        )

    def _some(self, test: TestSet, wanted: Mask) -> TestSet:
        return test.of(np.sort(self.random.permutation(np.flatnonzero(wanted))[:_MOST_USERS]))


def _before(rows: Interactions, time: int, stamps: Sequence[int], times: bool) -> Interactions:
    return (rows if times else replace(rows, times=None)).where(dates(rows, stamps) < time)
