"""Users' ratings in the form that a model takes: row u is the same person in every domain."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cdlcca.estimator.ids import IdKind, Vocabulary, labelled
from cdlcca.estimator.reading import GivenRatings, Read, Reading, check_options, is_ratings, read, within
from cdlcca.estimator.warning import warn
from cdlcca.options import check_exact, item_name
from cdlcca_inference.profiles import as_interactions
from cdlcca_models import Rows
from cdlcca_models.kernels.arrays import Codes, Positions, Vector
from cdlcca_store import InvalidError, Scale, times
from cdlcca_store.errors import quoted
from cdlcca_store.ratings.merge import Entries, merged
from cdlcca_store.scale import off_scale_reason, on_scale

GivenProfile: TypeAlias = Mapping[Any, float | str | None] | Iterable[Hashable] | GivenRatings
"""One user's ratings in one domain: a rating or an event by item, or bare items, or their rows."""


@dataclass(frozen=True)
class UserRatings:
    """Some users' ids, and their ratings by domain, with the same row for a user in every domain."""

    names: pa.Array  # sorted as the store sorts them, so that the same ratings give the same model
    kind: IdKind
    rows: dict[str, Rows]

    def __len__(self) -> int:
        return len(self.names)

    def rows_of(self, some: Positions) -> dict[str, Rows]:
        """Returns, by domain, the rows of `some` of the users."""
        return {domain: rows.take(some) for domain, rows in self.rows.items()}

    def labels(self) -> "pd.Index[Any]":
        """Returns the users' ids in the caller's own type, in order of row."""
        return labelled(self.names.to_pylist(), self.kind, "user")


def read_each(
    given: Mapping[str, Any], vocabularies: Mapping[str, Vocabulary], reading: Reading
) -> dict[str, Read]:
    """Reads the ratings `given` for each domain, on the scale and with the events that it was fitted on."""
    check_options(reading, vocabularies)
    if not given:
        raise InvalidError("Give the users' ratings in at least one domain.")
    return {
        name: read(name, each, vocabularies[name].scale, vocabularies[name].events, reading)
        for name, each in given.items()
    }


def line_up(reads: Mapping[str, Read], vocabularies: Mapping[str, Vocabulary]) -> UserRatings:
    """Gives each user in the `reads` the same row in every domain, and returns them.

    Items that are not in the `vocabularies` are left out.
    """
    names = _everyone(reads)
    rows = {}
    for domain, found in reads.items():
        vocabulary, table = vocabularies[domain], found.table
        if found.shape and found.shape[1] != vocabulary.width:
            fitted_on = f"{vocabulary.width:,} columns" if vocabulary.width else "a data frame"
            raise InvalidError(
                f"In {domain}: The matrix has {found.shape[1]:,} columns, and the fit was on {fitted_on}."
            )
        places = pc.index_in(table.users, names).to_numpy()
        codes = vocabulary.catalogue.codes(table.items.to_pylist())
        entries = replace(table.entries, users=places[table.entries.users], items=codes[table.entries.items])
        rows[domain] = _rows(domain, entries, len(names))
    kind, *others = {
        found.user_kind for found in reads.values() if len(found.table.users) or found.shape
    } or {"text"}
    return UserRatings(names, "text" if others else kind, rows)


def one_user(
    given: Mapping[str, Any], vocabularies: Mapping[str, Vocabulary], reading: Reading
) -> dict[str, Rows]:
    """Reads one user's profiles.

    Args:
        given: The user's profile in each domain.
        vocabularies: Each domain's items, scale and events.
        reading: How to read a profile that is a frame.

    Returns:
        A single row for each domain.
    """
    reads = {
        domain: read(
            domain, profile, vocabularies[domain].scale, vocabularies[domain].events, reading, one_user=True
        )
        for domain, profile in given.items()
        if is_ratings(profile)
    }
    rows = {}
    for domain, profile in given.items():
        if domain not in reads:
            rows[domain] = _profile_rows(domain, profile, vocabularies[domain])
        elif len(people := line_up({domain: reads[domain]}, vocabularies)) > 1:
            raise InvalidError(f"In {domain}: The ratings are of {len(people):,} users. Use recommend_many.")
        elif len(people):
            rows[domain] = people.rows[domain]
        else:
            warn(f"In {domain}: The frame has no rows, so it changes nothing.")
    return rows


def _everyone(reads: Mapping[str, Read]) -> pa.Array:
    heights = {found.shape and found.shape[0] for found in reads.values()}
    if len(heights) > 1:
        raise InvalidError(
            "Give every domain as a data frame, or every one as a matrix with the same users in its rows."
            + "".join(f" {name} has {each.shape[0]:,} rows." for name, each in reads.items() if each.shape)
        )
    if height := heights.pop():  # an empty row is a user too
        names = pa.array(np.arange(height)).cast(pa.large_string())
    else:
        names = pa.chunked_array([found.table.users for found in reads.values()], pa.large_string()).unique()
    return names.sort()


def _rows(domain: str, entries: Entries, count: int) -> Rows:
    known = entries.items >= 0
    if len(entries) and not known.any():
        warn(f"In {domain}: The fit saw none of these items, so they change nothing.")
    return as_interactions(merged(entries[:0], entries if known.all() else entries[known]), count)


def _profile_rows(domain: str, profile: object, vocabulary: Vocabulary) -> Rows:
    with within(domain):
        pairs = _pairs(profile)
        items: Codes = vocabulary.catalogue.codes(item_name(item) for item, _ in pairs)
        code_of = {name: code for code, name in enumerate(vocabulary.events, 1)}
        events = np.array(
            [code_of.get(each, 0) if isinstance(each, str) else 0 for _, each in pairs], np.uint8
        )
        rated = [(item, None if event else each) for (item, each), event in zip(pairs, events, strict=True)]
        values = _values(rated, vocabulary.scale)
    moments = np.full(len(items), times.now())  # as for the ratings in a request
    return _rows(
        domain, Entries(np.zeros_like(items), items, values, moments, events if code_of else None), 1
    )


def _pairs(profile: object) -> list[tuple[Any, Any]]:
    if isinstance(profile, pd.Series) and profile.index.name is None and profile.index.dtype.kind == "i":
        raise InvalidError(
            "A series with a numbered index could hold ratings or items. "
            "Give its to_dict() if it holds ratings, or its to_list() if it holds items."
        )
    check_exact(profile.index if isinstance(profile, pd.Series) else profile)
    if isinstance(profile, Mapping | pd.Series):
        return list(profile.items())
    if isinstance(profile, np.ndarray) and profile.dtype.kind in "biuf":
        raise InvalidError(
            "An array of numbers could hold ratings or items. "
            "Give a sparse row if it holds ratings, or its tolist() if it holds items."
        )
    if isinstance(profile, str | bytes) or not isinstance(profile, Iterable):
        raise InvalidError("A model holds no users. Give the user's ratings, as in {'b17': 5, 'b4': 3}.")
    return [(item, None) for item in profile]


def _values(pairs: list[tuple[Any, Any]], scale: Scale | None) -> Vector:
    given = np.array([_number(item, rating) for item, rating in pairs])
    if scale is None:
        given[given == 1] = np.nan  # the usual mark of a click
    values, off = on_scale(given, scale)
    if off.any():
        place = off.argmax()
        raise InvalidError(f"{off_scale_reason(given[place], scale)} Its item is {quoted(pairs[place][0])}.")
    return values


def _number(item: object, rating: Any) -> float:
    try:
        return np.nan if rating is None or rating is pd.NA else float(rating)
    except (TypeError, ValueError):
        raise InvalidError(f"The rating {quoted(rating)} of {quoted(item)} is not a number.") from None
