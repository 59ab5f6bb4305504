"""Brings a fitted estimator up to date with new ratings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cdlcca.estimator.ids import Vocabulary
from cdlcca.estimator.learning import Learnt, raters_in
from cdlcca.estimator.people import line_up, read_each
from cdlcca.estimator.reading import Reading
from cdlcca.estimator.warning import warn
from cdlcca_models.data.history import dates
from cdlcca_models.data.interactions import UNDATED
from cdlcca_models.trends import Window, refresh
from cdlcca_models.trends.additions import extend
from cdlcca_store import InvalidError


def refreshed(learnt: Learnt, given: Mapping[str, Any], reading: Reading, *, afresh: bool) -> Learnt:
    """Brings a fitted model's trends up to date.

    Args:
        learnt: The fit so far.
        given: New ratings, by domain.
        reading: How to read the frames.
        afresh: Whether the ratings replace the model's window of recent ratings, and do not add to it.

    Returns:
        The refreshed fit.
    """
    model = learnt.fitted.model
    if model.trends is None:
        raise InvalidError(
            "This estimator was saved by an earlier release, and must be fitted again to be refreshed."
        )
    if afresh and (missing := [name for name in model.domains if name not in given]):
        raise InvalidError(
            f"With replace=True, give all the ratings of every domain. {missing[0]} is missing."
        )
    reads = read_each(given, learnt.vocabularies, reading)
    vocabularies = learnt.vocabularies | {
        name: _with_items(name, found.table.items.to_pylist(), learnt.vocabularies)
        for name, found in reads.items()
    }
    people = line_up(reads, vocabularies)
    picks = people.rows.get(model.target)
    if model.follows_time and picks and len(picks.items) and (dates(picks, ()) == UNDATED).all():
        warn(f"In {model.target}: The ratings have no timestamps, so they move no trend.")
    raters = raters_in(model, people.names.to_pylist())
    window = extend(model, (not afresh and learnt.fitted.window) or Window.empty(), raters, people.rows)
    fitted = replace(learnt.fitted, model=refresh(model, window), window=window)
    return replace(learnt, fitted=fitted, vocabularies=vocabularies)


def _with_items(domain: str, names: list[str], vocabularies: Mapping[str, Vocabulary]) -> Vocabulary:
    vocabulary = vocabularies[domain]
    if names and set(names).isdisjoint(vocabulary.names):
        for other, each in vocabularies.items():
            if set(names) <= set(each.names) and each.kind != "integer":  # numbers recur among domains
                raise InvalidError(
                    f"In {domain}: These are all items of {other}. Name the domain of each frame."
                )
    return vocabulary.with_items(names, domain)
