"""What the estimator's methods rest on: scikit-learn's conventions, and the reading of their arguments."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from inspect import Parameter, Signature
from typing import Any, Self

from cdlcca.estimator.learning import Learnt
from cdlcca.estimator.people import UserRatings, line_up, one_user, read_each
from cdlcca.estimator.reading import Reading, check_domains, check_options, is_ratings
from cdlcca_models import Rows
from cdlcca_models.settings import FitSettings
from cdlcca_store import InvalidError

_DEFAULTS = asdict(FitSettings())


class NotFittedError(ValueError, AttributeError):
    """Raised when an estimator is used before `fit`.

    Like scikit-learn's, it is also an AttributeError, so `hasattr(model, "report_")` tells if it is fitted.
    """


class _SeveralSourcesError(InvalidError, AttributeError):
    """An AttributeError too, for the tools that look at every attribute."""


class BaseEstimator:
    """Holds the settings, and what the last fit learnt."""

    def __init__(self, **settings: float) -> None:
        self._fit: Learnt | None = None
        self.set_params(**_DEFAULTS | settings)

    # `help`, notebooks and scikit-learn read the settings from here, so that they are written only once.
    __init__.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
        + [
            Parameter(each.name, Parameter.KEYWORD_ONLY, default=each.default, annotation=each.type)
            for each in fields(FitSettings)
        ]
    )

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value != _DEFAULTS[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __sklearn_tags__(self) -> object:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn calls this, so it is installed

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns every setting, by name. `deep` changes nothing, since no setting is an estimator."""
        return {name: getattr(self, name) for name in _DEFAULTS}

    def set_params(self, **settings: float) -> Self:
        """Changes the `settings`, which count from the next fit, and returns the estimator."""
        FitSettings.of(settings)  # refuses a bad name or value
        vars(self).update(settings)
        return self

    @property
    def _learnt(self) -> Learnt:
        if self._fit is None:
            raise NotFittedError("This CDLCCA is not fitted yet. Call fit first.")
        return self._fit

    def _domain(self, named: str | None) -> str:
        if named is not None:
            check_domains([named], self._learnt.vocabularies, "domain=")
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
            check_domains(ratings, self._learnt.vocabularies, "The mapping of ratings")
            given = dict(ratings)
        else:
            given = {self._domain(None): ratings}
        if own is not None and given.setdefault(self._learnt.target, own) is not own:
            raise InvalidError(f"The ratings in {self._learnt.target} are given twice: by name and as own=.")
        return given

    def _user(self, ratings: object, own: object, reading: Reading) -> dict[str, Rows]:
        check_options(reading, self._learnt.vocabularies)
        return one_user(self._by_domain(ratings, own), self._learnt.vocabularies, reading)

    def _people(self, given: Mapping[str, Any], reading: Reading) -> UserRatings:
        vocabularies = self._learnt.vocabularies
        return line_up(read_each(given, vocabularies, reading), vocabularies)


def _is_profile(value: object) -> bool:
    return is_ratings(value) or (isinstance(value, Iterable) and not isinstance(value, str))
