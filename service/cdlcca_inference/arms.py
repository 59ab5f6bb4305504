"""Decides what answers each user in each target: the active model, a named one, or a control."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models import Rows
from cdlcca_models.recommending import Options
from cdlcca_models.recommending.mixing import Target
from cdlcca_store import InvalidError
from cdlcca_store.experiments import Arm


class Assignment(NamedTuple):
    """What answers some users in one target.

    Attributes:
        recommender: Makes their lists.
        only: The domains whose ratings count, or None for all.
        arm: Theirs, if the target has an experiment.
    """

    recommender: ServedRecommender
    only: set[str] | None
    arm: Arm | None

    def target(
        self, ratings: Mapping[int, Rows], count: int, options: Options, excluded: Rows | None = None
    ) -> Target:
        """Encodes some users for this target's part of a list.

        Args:
            ratings: Their ratings by domain id, with a row for each user.
            count: How many users there are.
            options: The page, the filters and the re-ranking.
            excluded: More items to leave out, with a row for each user.

        Returns:
            What `recommend_across` needs for this target.
        """
        model = self.recommender.model
        users = self.recommender.encode(ratings, count, self.only, options.include_seen)
        counts = self.only is None or model.target in self.only
        history = ratings.get(model.domains[model.target]) if counts else None
        return Target(self.recommender, users, options, history, excluded)


class Assigner:
    """Sorts users into those whom the same models answer.

    Args:
        snapshot: The models and the experiments.
        targets: The domains of the list.
        models: Kept models to answer from, each in the target that it predicts.
        source: The domains whose ratings count. With none, all do.
        personal: False asks for the popular list.
    """

    def __init__(
        self,
        snapshot: ServingSnapshot,
        targets: Sequence[str],
        models: Sequence[str] = (),
        source: Sequence[str] = (),
        personal: bool = True,
    ) -> None:
        self._snapshot, self._source, self._personal = snapshot, source, personal
        self._models: dict[str, str | None] = dict.fromkeys(targets)
        for name in models:
            if (target := snapshot.kept.record(name).target) not in targets:
                raise InvalidError(f"The model {name} predicts {target}, and not {' or '.join(targets)}.")
            if self._models[target] not in (None, name):
                raise InvalidError(f"Two models are named for {target}.")
            self._models[target] = name
        self.experiments = [snapshot.experiments.get(target) for target in self._models]

    def assign(self, arms: Sequence[Arm | None]) -> list[Assignment]:
        """Returns, for each target, what answers a user who is in these `arms`."""
        found = []
        for (target, model), arm in zip(self._models.items(), arms, strict=True):
            recommender, personal = self._snapshot.for_arm(target, arm, model, self._personal)
            found.append(Assignment(recommender, self._snapshot.sources(self._source, personal), arm))
        return found

    def groups(self, users: Sequence[str | None]) -> Iterator[tuple[Sequence[int], list[Assignment]]]:
        """Yields the places in `users` of those who share their arms, and what answers them."""
        if not any(self.experiments):
            yield range(len(users)), self.assign([None] * len(self.experiments))
            return
        places = defaultdict(list)
        for place, user in enumerate(users):
            places[tuple(each.arm(user) if each and user else None for each in self.experiments)].append(
                place
            )
        yield from ((some, self.assign(arms)) for arms, some in places.items())
