"""The estimator's methods that show equation 4: its factors, and what they make of a user."""

from typing import Any, Unpack

import pandas as pd

from cdlcca.estimator import scoring
from cdlcca.estimator.base import BaseEstimator
from cdlcca.estimator.factors import Factors, factors_of, prior_of
from cdlcca.estimator.people import GivenProfile
from cdlcca.estimator.reading import Reading, is_ratings
from cdlcca_models import Rows
from cdlcca_models.kernels.arrays import Vector


class FactorsMixin(BaseEstimator):
    """The methods that show equation 4. Where one takes a `domain`, the default is the one source."""

    def transform(
        self, ratings: GivenProfile, domain: str | None = None, **reading: Unpack[Reading]
    ) -> pd.DataFrame:
        """Returns the canonical variates, x · encoder − centre, of each user with `ratings` in a `domain`."""
        domain = self._domain(domain)
        if is_ratings(ratings):
            people = self._people({domain: ratings}, reading)
            rows, users = people.rows[domain], people.labels()
        else:
            rows, users = self._user({domain: ratings}, None, reading)[domain], pd.RangeIndex(1, name="user")
        found = pd.DataFrame(scoring.variates(self._learnt, domain, rows), users)
        return found.sort_index().rename_axis(columns="component")

    def weigh(self, ratings: GivenProfile, domain: str | None = None) -> tuple["pd.Series[Any]", float]:
        """Returns one user's `ratings` as their row x of X, by item, and the `domain`'s weight alone."""
        domain = self._domain(domain)
        rows = self._user({domain: ratings}, None, {}).get(domain, Rows.empty(1))
        return scoring.weighed(self._learnt, domain, rows)

    def composite(self, domain: str | None = None) -> Factors:
        """Returns the factors of equation 4 for a source `domain`, or those of the own map for the target."""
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
