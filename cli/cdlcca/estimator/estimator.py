"""The estimator, in scikit-learn's manner."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

import pandas as pd

from cdlcca.estimator import saving, scoring
from cdlcca.estimator.factors import Factors, factors_of, prior_of
from cdlcca.estimator.ids import Items
from cdlcca.estimator.learning import Learnt, learn
from cdlcca.estimator.people import People, Profile, line_up, one_user
from cdlcca.estimator.reading import (
    GivenScale,
    Ratings,
    Reading,
    check_domains,
    check_options,
    is_ratings,
    read,
)
from cdlcca_models import Rows
from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.settings import FitSettings
from cdlcca_store import InvalidError
from cdlcca_trainer.measuring.report import Report

_DEFAULTS = asdict(FitSettings())


class NotFittedError(ValueError, AttributeError):
    """Both, as scikit-learn's is, so that `hasattr(model, "report_")` tells whether it is fitted."""


class _SeveralSourcesError(InvalidError, AttributeError):
    """An AttributeError too, for the tools that look at every attribute."""


class CDLCCA:
    """Predicts a target domain from one or more sources. It takes each setting of docs/method.md by name.

    A user is given by their ratings: a profile in the one source, or a mapping from domains to profiles.
    `own` is their profile in the target, whose items count towards the scores and are never recommended.
    """

    def __init__(self, **settings: float) -> None:
        self._fit: Learnt | None = None
        self.set_params(**_DEFAULTS | settings)

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value != _DEFAULTS[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _DEFAULTS}

    def set_params(self, **settings: float) -> Self:
        """They count from the next fit."""
        FitSettings.of(settings)  # refuses a bad name or value
        vars(self).update(settings)
        return self

    def fit(
        self,
        sources: Ratings | Mapping[str, Ratings],
        target: Ratings | Mapping[str, Ratings],
        *,
        scale: GivenScale | Mapping[str, GivenScale] = "auto",
        **reading: Unpack[Reading],
    ) -> Self:
        """From data frames, read as `cdlcca import` reads files, or sparse matrices of the same users.

        A mapping names its domains, which otherwise are "source" and "target".
        """
        self._fit = learn(sources, target, FitSettings.of(self.get_params()), scale, reading)
        return self

    def recommend(
        self,
        ratings: Profile | Mapping[str, Profile],
        k: int = 10,
        *,
        own: Profile | None = None,
        exclude: Items = (),
        candidates: Items | None = None,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """One user's top items: `item`, `score` and `rating`. With no useful ratings, the popular ones."""
        allowed = scoring.allowed_items(self._learnt, exclude, candidates)
        found = scoring.top(self._learnt, self._user(ratings, own, reading), 1, k, allowed)
        return found[["item", "score", "rating"]]

    def recommend_many(
        self,
        ratings: Ratings | Mapping[str, Ratings],
        k: int = 10,
        *,
        own: Ratings | None = None,
        exclude: Items = (),
        candidates: Items | None = None,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """`user`, `rank`, `item`, `score` and `rating`, for everyone in `ratings` or `own`."""
        allowed = scoring.allowed_items(self._learnt, exclude, candidates)
        people = self._people(self._by_domain(ratings, own), reading)
        return scoring.top_of_each(self._learnt, people, k, allowed)

    def predict(
        self,
        ratings: Profile | Mapping[str, Profile],
        items: Items,
        *,
        own: Profile | None = None,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """`item`, `score`, `rating` and `known`, in order. An unknown item gets the user's average rating."""
        return scoring.predictions(self._learnt, self._user(ratings, own, reading), items)

    def transform(
        self, ratings: Profile, domain: str | None = None, **reading: Unpack[Reading]
    ) -> pd.DataFrame:
        """Canonical variates, x · encoder − centre, with a row for each user, from one domain's ratings."""
        domain = self._domain(domain)
        if is_ratings(ratings):
            people = self._people({domain: ratings}, reading)
            rows, users = people.rows[domain], people.labels()
        else:
            rows, users = self._user({domain: ratings}, None, reading)[domain], pd.RangeIndex(1, name="user")
        found = pd.DataFrame(scoring.variates(self._learnt, domain, rows), users)
        return found.sort_index().rename_axis(columns="component")

    def weigh(self, ratings: Profile, domain: str | None = None) -> tuple["pd.Series[Any]", float]:
        """A user's x, their row of X by item, and the domain's weight if they have no other ratings."""
        domain = self._domain(domain)
        rows = self._user({domain: ratings}, None, {}).get(domain, Rows.empty(1))
        return scoring.weighed(self._learnt, domain, rows)

    def composite(self, domain: str | None = None) -> Factors:
        """Equation 4 for a source, or the own map for the target."""
        return factors_of(self._learnt, self._domain(domain))

    @property
    def encoder_(self) -> pd.DataFrame:
        """M·Wx, by source item. See `Factors` for how it makes a score."""
        return self.composite().encoder

    @property
    def decoder_(self) -> pd.DataFrame:
        """(P·Wy⁻¹·N⁻¹)ᵀ, by target item."""
        return self.composite().decoder

    @property
    def correlations_(self) -> Vector:
        """The canonical correlations, largest first."""
        return self.composite().correlations

    @property
    def prior_(self) -> "pd.Series[Any]":
        """Each target item's score for a user with no ratings."""
        return prior_of(self._learnt)

    @property
    def report_(self) -> Report:
        """How the model did on held-out users: the figures that `cdlcca train` prints."""
        return self._learnt.fitted.report

    def save(self, folder: str | PathLike[str]) -> None:
        """Replaces an estimator that was saved there, and refuses a folder that holds anything else."""
        saving.save(self._learnt, Path(folder))

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        learnt = saving.load(Path(folder))
        estimator = cls(**asdict(learnt.settings))
        estimator._fit = learnt
        return estimator

    @property
    def _learnt(self) -> Learnt:
        if self._fit is None:
            raise NotFittedError("This CDLCCA is not fitted yet. Call fit first.")
        return self._fit

    def _domain(self, named: str | None) -> str:
        if named is not None:
            check_domains([named], self._learnt.catalogues, "domain=")
            return named
        first, *others = sources = self._learnt.sources
        if others:
            raise _SeveralSourcesError(
                f"The sources are {', '.join(sources)}. "
                f"Name one, as in composite({first!r}) or recommend({{{first!r}: ratings}})."
            )
        return first

    def _by_domain(self, ratings: Any, own: object) -> dict[str, Any]:
        if isinstance(ratings, Mapping) and all(map(_is_profile, ratings.values())):
            check_domains(ratings, self._learnt.catalogues, "The mapping of ratings")
            given = dict(ratings)
        else:
            given = {self._domain(None): ratings}
        if own is not None and given.setdefault(self._learnt.target, own) is not own:
            raise InvalidError(f"The ratings in {self._learnt.target} are given twice: by name and as own=.")
        return given

    def _user(self, ratings: object, own: object, reading: Reading) -> dict[str, Rows]:
        check_options(reading, self._learnt.catalogues)
        return one_user(self._by_domain(ratings, own), self._learnt.catalogues, reading)

    def _people(self, given: Mapping[str, Any], reading: Reading) -> People:
        catalogues = self._learnt.catalogues
        check_options(reading, catalogues)
        if not given:
            raise InvalidError("Give the users' ratings in at least one domain.")
        reads = {name: read(name, each, catalogues[name].scale, reading) for name, each in given.items()}
        return line_up(reads, catalogues)


def _is_profile(value: object) -> bool:
    return is_ratings(value) or (isinstance(value, Iterable) and not isinstance(value, str))
