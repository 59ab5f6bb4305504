"""The estimator, in scikit-learn's manner."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

import pandas as pd

from cdlcca.arguments import Items, ListArguments, Names
from cdlcca.estimator import saving, scoring
from cdlcca.estimator.inspection import FactorsMixin
from cdlcca.estimator.items import described
from cdlcca.estimator.learning import learn
from cdlcca.estimator.people import GivenProfile
from cdlcca.estimator.reading import GivenEvents, GivenRatings, GivenScale, Reading, check_domains
from cdlcca.estimator.refreshing import refreshed
from cdlcca.estimator.texts import with_texts
from cdlcca.options import as_list, checked_options
from cdlcca_models.recommending import Options
from cdlcca_models.settings import FitSettings
from cdlcca_store import times
from cdlcca_store.files.options import ReadOptions
from cdlcca_trainer.measuring.report import Report


class _Arguments(ListArguments, Reading, total=False):
    """The options of a list, and those for reading the users' frames."""


class CDLCCA(FactorsMixin):
    """Predicts a target domain from one or more sources, by canonical correlation analysis.

    For a user with the row of ratings x_d in each domain d, the target's own among them, it computes

        score(i) = prior(i) + Σ_d weight_d · (x_d · encoder_d − centre_d) · decoder_d(i) + neighbours(i)

    where encoder_d = M·Wx and decoder_d = (P·Wy⁻¹·N⁻¹)ᵀ are the two halves of the paper's equation 4, and
    neighbours(i) is what the user's items add to those linked to them. docs/method.md has every term.

    A model looks no user up, so each method takes `ratings`: a profile in the one source, or a mapping from
    domains to profiles. `own` is the profile in the target, whose items count and are not recommended.
    `source` lets only some domains' ratings count. Frames are read under the arguments of `Reading`.

    Args:
        **settings: Any setting of docs/method.md. The signature lists them with their defaults.
    """

    def fit(
        self,
        sources: GivenRatings | Mapping[str, GivenRatings],
        target: GivenRatings | Mapping[str, GivenRatings],
        *,
        items: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
        scale: GivenScale | Mapping[str, GivenScale] = "auto",
        events: GivenEvents | Mapping[str, GivenEvents] | None = None,
        counts: bool | Mapping[str, bool] | None = None,
        **reading: Unpack[Reading],
    ) -> Self:
        """Learns from data frames, read as `cdlcca import` reads files, or sparse matrices of the same users.

        Args:
            sources: One domain's ratings, which is then named "source", or a mapping from names to ratings.
            target: The same for the one domain to predict, whose default name is "target".
            items: The target's items, as `update_items` takes them, or a mapping from domains to theirs.
            scale: The lowest and the highest rating, or None for implicit feedback. It may be by domain.
            events: Each event's weight, as in `{"view": 1, "purchase": 5}`, for logs with an `event` column.
                It may be by domain.
            counts: Whether the ratings are counts, such as plays, which hold no dislikes. By default that is
                detected. It may be by domain.
            **reading: How to read the frames.

        Returns:
            The estimator.
        """
        meanings = {"scale": scale, "events": events, "counts": counts}
        self._fit = learn(sources, target, items, FitSettings.of(self.get_params()), meanings, reading)
        return self

    def refresh(
        self,
        sources: GivenRatings | Mapping[str, GivenRatings] | None = None,
        target: GivenRatings | Mapping[str, GivenRatings] | None = None,
        *,
        replace: bool = False,
        **reading: Unpack[Reading],
    ) -> Self:
        """Takes in new ratings with no new fit: the trends follow them, and their new items get scores.

        Ratings that it has had already change nothing, so whole histories may be given. Those tell best
        whom a new item is for.

        Args:
            sources: The ratings in the one source, or a mapping from domains to ratings.
            target: The ratings in the target.
            replace: Whether these are all the ratings that there now are, so that any others are forgotten.
            **reading: How to read the frames.

        Returns:
            The estimator.
        """
        learnt = self._learnt
        if isinstance(target, Mapping):
            check_domains(target, [learnt.target], "target=")
            target = target.get(learnt.target)
        given = self._by_domain({} if sources is None else sources, target)
        self._fit = refreshed(learnt, given, reading, afresh=replace)
        return self

    def recommend(
        self,
        ratings: GivenProfile | Mapping[str, GivenProfile],
        k: int = 10,
        *,
        own: GivenProfile | None = None,
        source: Names = (),
        personal: bool = True,
        **arguments: Unpack[_Arguments],
    ) -> pd.DataFrame:
        """Lists one user's top items. With no useful ratings, those are the popular ones.

        Args:
            ratings: The user's.
            k: How many items to list.
            own: Their ratings in the target.
            source: The domains whose ratings count. By default all do.
            personal: False gives the popular list, less what they have.
            **arguments: Any of `ListArguments` and of `Reading`.

        Returns:
            The columns `item`, `score` and `rating`, best first.
        """
        options, reading = _split(k, arguments)
        user = self._user(ratings, own, reading)
        return scoring.top(self._learnt, user, 1, options, self._only(source, personal))[scoring.ENTRY]

    def recommend_many(
        self,
        ratings: GivenRatings | Mapping[str, GivenRatings],
        k: int = 10,
        *,
        own: GivenRatings | None = None,
        source: Names = (),
        personal: bool = True,
        **arguments: Unpack[_Arguments],
    ) -> pd.DataFrame:
        """Lists the top items of everyone in `ratings` or `own`. The arguments are those of `recommend`.

        Returns:
            The columns `user`, `rank`, `item`, `score` and `rating`, in order of user and then of rank.
        """
        options, reading = _split(k, arguments)
        people = self._people(self._by_domain(ratings, own), reading)
        return scoring.top_of_each(self._learnt, people, options, self._only(source, personal))

    def predict(
        self,
        ratings: GivenProfile | Mapping[str, GivenProfile],
        items: Items,
        *,
        own: GivenProfile | None = None,
        source: Names = (),
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """Scores some items for one user.

        Args:
            ratings: The user's.
            items: The ids of items of the target.
            own: The user's ratings in the target.
            source: The domains whose ratings count. By default all do.
            **reading: How to read frames.

        Returns:
            The columns `item`, `score`, `rating` and `known`, in the order asked. An unknown item has no
            score, and gets the user's average rating.
        """
        user, pairs = self._user(ratings, own, reading), pd.DataFrame({"item": as_list(items)})
        return scoring.predictions(self._learnt, user, pairs, [0] * len(pairs), self._only(source))

    def predict_many(
        self,
        ratings: GivenRatings | Mapping[str, GivenRatings],
        pairs: pd.DataFrame,
        *,
        own: GivenRatings | None = None,
        source: Names = (),
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """Scores pairs of a user and an item, such as a test set.

        Args:
            ratings: The users' ratings. Someone who has none here or in `own` is scored as a new user.
            pairs: A frame with a column of users and one of items, named as in the target's ratings.
            own: The users' ratings in the target.
            source: The domains whose ratings count. By default all do.
            **reading: How to read the frames.

        Returns:
            The columns `user`, `item`, `score`, `rating` and `known`, with the index of `pairs`.
        """
        people = self._people(self._by_domain(ratings, own), reading)
        return scoring.pair_predictions(self._learnt, people, pairs, reading, self._only(source))

    def similar(
        self,
        items: Items | Mapping[str, Items],
        k: int = 10,
        *,
        domain: str | None = None,
        own: GivenProfile | None = None,
        **arguments: Unpack[ListArguments],
    ) -> pd.DataFrame:
        """Lists the target's items that go with an item, or with a basket of them.

        Args:
            items: One id, or several, or a mapping from domains to ids.
            k: How many items to list.
            domain: The domain of `items`, unless that is a mapping. By default it is the target.
            own: A user's ratings in the target, whose items are left out.
            **arguments: The page, the filters and the re-ranking.

        Returns:
            The columns `item`, `score` and `rating`, best first, without the basket.
        """
        basket = items if isinstance(items, Mapping) else {domain or self._learnt.target: items}
        check_domains(basket, self._learnt.vocabularies, "The basket")
        options = checked_options({"k": k, **arguments})
        return scoring.similar(self._learnt, basket, self._user({}, own, {}), options)

    def audience(
        self,
        ratings: GivenRatings | Mapping[str, GivenRatings],
        items: Items,
        k: int = 100,
        *,
        own: GivenRatings | None = None,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """Finds the `k` users in `ratings` or `own` who are likeliest to pick each of the target's `items`.

        Returns:
            The columns `item`, `rank`, `user` and `score`, without the users who have the item in `own`.
        """
        people = self._people(self._by_domain(ratings, own), reading)
        return scoring.audiences(self._learnt, people, items, checked_options({"k": k}).k)

    def update_items(
        self,
        items: pd.DataFrame,
        *,
        domain: str | None = None,
        columns: str | None = None,
        attributes: str | None = None,
        category_separator: str | None = None,
    ) -> Self:
        """Describes items, for filters and rules, and so that new ones get scores. It takes no new fit.

        Args:
            items: A frame that is read as `cdlcca import-items` reads a file. What it leaves out is kept.
            domain: Their domain. By default it is the target.
            columns: Which columns hold the items' own fields, as in `item=SKU,categories=Aisle`.
            attributes: The only other columns to keep, as in `brand,stock`, or `none`.
            category_separator: What stands between categories, such as a comma.

        Returns:
            The estimator.
        """
        learnt = self._learnt
        options = ReadOptions(columns, attributes=attributes, category_separator=category_separator)
        name, before = self._domain(domain or learnt.target), learnt.vocabularies
        now = before | {name: described(before[name], name, items, options)}
        self._fit = replace(learnt, fitted=with_texts(learnt.fitted, before, now), vocabularies=now)
        return self

    def explain(
        self,
        ratings: GivenProfile | Mapping[str, GivenProfile],
        item: Hashable,
        *,
        own: GivenProfile | None = None,
        source: Names = (),
        **reading: Unpack[Reading],
    ) -> scoring.ScoreParts:
        """Splits an item's score among one user's ratings.

        Args:
            ratings: The user's.
            item: The id of an item of the target.
            own: The user's ratings in the target.
            source: The domains whose ratings count. By default all do.
            **reading: How to read frames.

        Returns:
            The `score`, the `baseline`, and in `because` a frame of each rating's contribution.
        """
        return scoring.explanation(self._learnt, self._user(ratings, own, reading), item, self._only(source))

    @property
    def report_(self) -> Report:
        """How the model did on held-out users: the figures that `cdlcca train` prints."""
        return self._learnt.fitted.report

    @property
    def as_of_(self) -> datetime | None:
        """The time of the latest rating that the trends include, or None if the model has no trends."""
        as_of = self._learnt.fitted.model.as_of
        return None if as_of is None else times.to_datetime(as_of)

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes a `folder`. It replaces a saved estimator, and refuses a folder that holds anything else."""
        saving.save(self._learnt, Path(folder))

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        """Returns the estimator that `save` wrote to a `folder`."""
        learnt = saving.load(Path(folder))
        estimator = cls(**asdict(learnt.settings))
        estimator._fit = learnt
        return estimator

    def _only(self, source: Names, personal: bool = True) -> set[str] | None:
        check_domains(named := as_list(source), self._learnt.vocabularies, "source=")
        return (set(named) or None) if personal else set()


def _split(k: int, arguments: Mapping[str, Any]) -> tuple[Options, Any]:
    """The options of the list, and the other arguments, which say how to read frames."""
    reading = dict(arguments)
    options = {name: reading.pop(name) for name in Options.model_fields.keys() & arguments.keys()}
    return checked_options({"k": k, **options}), reading
