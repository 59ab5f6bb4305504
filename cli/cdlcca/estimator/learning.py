"""From callers' ratings to a fitted model with its ids."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from hashlib import sha256
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdlcca.estimator.ids import Vocabulary
from cdlcca.estimator.items import described
from cdlcca.estimator.people import line_up
from cdlcca.estimator.reading import (
    Reading,
    check_domains,
    check_options,
    event_weights,
    for_domain,
    read,
    scale_choice,
)
from cdlcca.estimator.texts import text_reader
from cdlcca.estimator.warning import warn
from cdlcca_models import Model, Rows
from cdlcca_models.data.domain import DomainData, count_shared
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.recommending import Recommender
from cdlcca_models.settings import FitSettings
from cdlcca_store import InvalidError, user_digest
from cdlcca_store.counts import look_like_counts
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.ids import check_domain_name
from cdlcca_trainer.fitting.fit import Fitted, fit
from cdlcca_trainer.measuring.latest import user_numbers
from cdlcca_trainer.refreshing.windows import raters_of


@dataclass(frozen=True)
class Learnt:
    """All that a fit leaves in the estimator: the model, its settings, and each domain's ids."""

    fitted: Fitted
    settings: FitSettings
    vocabularies: dict[str, Vocabulary]  # every source, even one that the model left out, and then the target

    @property
    def target(self) -> str:
        """The name of the domain that the model predicts."""
        return self.fitted.model.target

    @cached_property
    def recommender(self) -> Recommender:
        """The recommender over the model and the target's items."""
        return Recommender(self.fitted.model, self.vocabularies[self.target].catalogue)

    @property
    def sources(self) -> list[str]:
        """The names of the source domains, including any that the model left out."""
        return [name for name in self.vocabularies if name != self.target]


def learn(
    sources: object,
    target: object,
    items: Any,
    settings: FitSettings,
    meanings: Mapping[str, Any],
    reading: Reading,
) -> Learnt:
    """Reads the ratings and fits a model.

    Args:
        sources: One domain's ratings, or a mapping from names to ratings.
        target: The same for the one domain to predict.
        items: The target's items as a frame, or a mapping from domains to theirs, or None.
        settings: The settings of the fit.
        meanings: The arguments `scale`, `events` and `counts` of `CDLCCA.fit`, by name.
        reading: How to read the frames.

    Returns:
        The model, with its ids.
    """
    given, scale, events = _named(sources, target), meanings["scale"], meanings["events"] or {}
    if not isinstance(events, Mapping) or any(isinstance(each, Real) for each in events.values()):
        events = dict.fromkeys(given, events)  # the weights themselves, and not a mapping from domains
    check_options(reading, given)
    for name, value in {**meanings, "events": events}.items():
        check_domains(value if isinstance(value, Mapping) else (), given, f"{name}=")
    items = items if isinstance(items, Mapping) else {} if items is None else {[*given][-1]: items}
    check_domains(items, given, "items=")
    weights = {name: event_weights(events.get(name, {})) for name in given}
    reads = {
        name: read(name, ratings, scale_choice(for_domain(name, scale, "auto")), weights[name], reading)
        for name, ratings in given.items()
    }
    if empty := [name for name, found in reads.items() if not len(found.table.entries)]:
        raise InvalidError(f"In {empty[0]}: There are no ratings.")
    vocabularies = {
        name: Vocabulary(
            each.table.items.to_pylist(),
            each.item_kind,
            each.scale,
            each.shape and each.shape[1],
            events=weights[name],
        )
        for name, each in reads.items()
    }
    people = line_up(reads, vocabularies)
    del reads
    vocabularies |= {
        name: described(vocabularies[name], name, frame, ReadOptions()) for name, frame in items.items()
    }

    *from_domains, to_domain = (
        _domain_data(name, number, people.rows[name], each, for_domain(name, meanings["counts"]))
        for number, (name, each) in enumerate(vocabularies.items())
    )
    for source in from_domains:
        if not count_shared(source, to_domain):
            raise InvalidError(
                f"{source.name} and {to_domain.name} share no users. "
                "A person needs the same id, or row, in both."
            )
    fitted = fit(from_domains, to_domain, settings, texts=text_reader(vocabularies))
    _check(fitted)
    if window := fitted.window:
        users = people.names.take(user_numbers(window.raters)).to_pylist()
        fitted = replace(fitted, window=window.rekeyed(raters_in(fitted.model, users)))
    return Learnt(fitted, settings, vocabularies)


def raters_in(model: Model, users: Iterable[str]) -> NDArray[np.uint64]:
    """Returns what stands for the `users` in a `model`'s window.

    The salt is the fit's own, so results repeat.
    """
    salt = sha256(model.encoders[model.target].weights.tobytes()).hexdigest()
    return raters_of(map(user_digest, users), salt)


def _domain_data(
    name: str, number: int, rows: Rows, vocabulary: Vocabulary, counts: bool | None
) -> DomainData:
    scale = astuple(vocabulary.scale) if vocabulary.scale else None
    counts = look_like_counts(rows.values, vocabulary.scale) if counts is None else counts
    feedback = Feedback.of(scale, counts, np.array([np.nan, *vocabulary.events.values()], np.float32))
    return DomainData.here(name, number, rows, len(vocabulary.names), scale, feedback)


def _named(sources: Any, target: Any) -> dict[str, Any]:
    """The sources in the order in which `cdlcca train` takes them, and then the target."""
    sources = sources if isinstance(sources, Mapping) else {"source": sources}
    targets = target if isinstance(target, Mapping) else {"target": target}
    if not sources or len(targets) != 1:
        raise InvalidError("A fit needs one or more sources, and one target.")
    for name in [*sources, *targets]:
        if not isinstance(name, str):
            raise InvalidError(f"A domain's name must be text, not {name!r}.")
        check_domain_name(name)
    if both := sources.keys() & targets.keys():
        raise InvalidError(f"The target and a source are both named {both.pop()}.")
    return {name: sources[name] for name in sorted(sources)} | dict(targets)


def _check(fitted: Fitted) -> None:
    """What `cdlcca train` prints or refuses must not pass in silence here."""
    if not fitted.model.is_finite():
        raise InvalidError("Some of the model's numbers are not finite. Try larger ridges.")
    for name, figures in fitted.report["pairs"].items():
        if name not in fitted.model.domains:
            warn(f"{name} showed no signal, so the model ignores it. See report_.")
        elif figures["verdict"] == "worse than popularity":
            warn(f"{name} ranks worse than the popular list. See report_.")
