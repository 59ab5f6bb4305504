"""One domain's ratings, through the importer's reader and merge rule."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, TypeAlias, TypedDict

import pandas as pd
import pyarrow as pa

from cdlcca.estimator.ids import IdKind, kind_of
from cdlcca.estimator.tables import SparseMatrix, frame_columns, frame_table, matrix_table
from cdlcca.estimator.warning import warn
from cdlcca.options import as_list
from cdlcca_store import InvalidError, Scale
from cdlcca_store.domain import check_events, parse_events
from cdlcca_store.errors import counted, quoted
from cdlcca_store.files.checking import ScaleChoice
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.dates import DateOrder
from cdlcca_store.files.events import read_events
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.files.pieces import join_pieces
from cdlcca_store.files.ratings import RatingsRead, read_ratings
from cdlcca_store.files.roles import DOMAIN, EVENT_ROLES, ITEM, RATING_ROLES, USER, Role
from cdlcca_store.files.table import errors_naming
from cdlcca_store.files.wording import Wording
from cdlcca_store.ratings.merge import merged
from cdlcca_store.ratings.table import RatingTable

GivenRatings: TypeAlias = pd.DataFrame | SparseMatrix
GivenUnrated: TypeAlias = float | str | Sequence[float | str]
GivenEvents: TypeAlias = Mapping[str, float] | str
GivenScale: TypeAlias = tuple[float, float] | str | None


class Reading(TypedDict, total=False):
    """`cdlcca import`'s flags of the same names. A mapping gives one for each domain."""

    columns: str | Mapping[str, str]
    dates: Literal["day-first", "month-first"] | Mapping[str, Literal["day-first", "month-first"]]
    skip_bad_rows: bool
    unrated: GivenUnrated | Mapping[str, GivenUnrated]


@dataclass(frozen=True)
class Read:
    """One domain's checked and merged ratings, with their scale and the types of their ids."""

    table: RatingTable  # merged
    scale: Scale | None
    user_kind: IdKind
    item_kind: IdKind
    shape: tuple[int, int] | None  # None for a frame


class Keywords(Wording):
    """Words the reader's advice as keyword arguments, for the ratings of one `domain`."""

    holder = "data"
    undone = "done"

    def __init__(self, domain: str) -> None:
        self._domain = domain

    def option(self, name: str, value: str = "") -> str:
        """Returns the argument that stands for the command's flag `name` with this `value`."""
        if name == "skip-bad-rows":
            return "skip_bad_rows=True"
        if name == "user":
            return "a column of users"
        if name in ("attributes", "category-separator"):
            return f"{name.replace('-', '_')}={value}"
        if not value:
            return f"fit's {name}=" if name in ("scale", "events") else f"{name}="
        unquoted = re.sub("['\"]", "", value)
        return f"{name}={ {self._domain: unquoted} }"  # by domain, so that it leaves the others alone


def is_ratings(given: object) -> bool:
    """Returns whether `given` is a data frame or a sparse matrix."""
    return isinstance(given, pd.DataFrame | SparseMatrix)


def check_options(options: Mapping[str, object], domains: Collection[str]) -> None:
    """Refuses `options` that are not those of `Reading`, or that name a domain not among `domains`."""
    for name, value in options.items():
        if name not in Reading.__annotations__:
            raise TypeError(f"There is no argument {quoted(name)}.")
        check_domains(value if isinstance(value, Mapping) else (), domains, f"{name}=")


def check_domains(named: Collection[str], domains: Collection[str], where: str) -> None:
    """Refuses a name in `named` that is not among `domains`. `where` names the argument in the message."""
    if unknown := [name for name in named if name not in domains]:
        hint = " Name columns as in columns='user=Member,item=SKU'." * (where == "columns=")
        raise InvalidError(
            f"{where} names {quoted(unknown[0])}, which is no domain. The domains are {', '.join(domains)}."
            + hint
        )


def for_domain(domain: str, option: Any, default: object = None) -> Any:
    """Returns a `domain`'s value of an `option` that may be a mapping by domain, or else `default`."""
    return option.get(domain, default) if isinstance(option, Mapping) else option


def scale_choice(given: Any) -> ScaleChoice:
    """Returns the scale that is `given` as its two ends, as text such as `1:5`, as "auto" or as None."""
    if isinstance(given, str):
        return "auto" if given == "auto" else Scale.parse(given)
    try:
        return None if given is None else Scale(*map(float, given))
    except TypeError:
        raise InvalidError(f"{given!r} is not a scale: give its ends, as in (1, 5), or None.") from None


def event_weights(given: Any) -> dict[str, float]:
    """Returns one domain's events, `given` as weights by name or as text such as `view=1,purchase=5`."""
    if isinstance(given, str):
        return parse_events(given)
    if not isinstance(given, Mapping) or not all(isinstance(each, Real) for each in given.values()):
        raise InvalidError("Give the events with their weights, as in {'view': 1, 'purchase': 5}.")
    return check_events(given)


def within(domain: str) -> AbstractContextManager[None]:
    """Makes every `InvalidError` name the `domain` that it is about."""
    return errors_naming(f"In {domain}")


def read(
    domain: str,
    given: Any,
    scale: ScaleChoice,
    events: Mapping[str, float],
    reading: Reading,
    *,
    one_user: bool = False,
) -> Read:
    """Checks and merges one domain's rows.

    Args:
        domain: Its name.
        given: A frame or a sparse matrix.
        scale: What to hold the ratings to.
        events: Its events' weights by name. With any, the rows are read as `import-events` reads them.
        reading: How to read a frame.
        one_user: Whether a frame may lack a column of users, and a matrix be a bare row.
    """
    dates = for_domain(domain, reading.get("dates"))
    options = ReadOptions(
        for_domain(domain, reading.get("columns")),
        dates=dates and DateOrder(dates),
        skip_bad_rows=reading.get("skip_bad_rows", False),
        unrated=[str(each) for each in as_list(for_domain(domain, reading.get("unrated", ()), ()))],
        wording=Keywords(domain),
    )
    roles = [role for role in EVENT_ROLES if role is not DOMAIN] if events else RATING_ROLES
    with within(domain):
        if not is_ratings(given):
            raise InvalidError(
                "The ratings must be a pandas data frame of user, item and rating, or a SciPy sparse matrix "
                f"with a row for each user, and not {type(given).__name__}."
            )
        if isinstance(given, pd.DataFrame):
            table, shape = _frame(given, roles, options, one_user), None
        else:
            matrix = given.tocoo().reshape(1, -1) if one_user and len(given.shape) == 1 else given
            if len(matrix.shape) != 2:
                raise InvalidError("The matrix must have two dimensions: users and items.")
            table, shape, options = matrix_table(matrix, scale), matrix.shape, replace(options, columns=None)
        if events:
            log = read_events([table], events, domain, scale, options)
            found = RatingsRead(log.tables.get(domain) or join_pieces([]), log.scale, log.files)
        else:
            found = read_ratings([table], scale, options)

    (file,) = found.files
    if file.skipped.count:
        skipped = f"{counted(file.skipped.count, 'bad row')}:\n{file.skipped.listing(file.table.unit)}"
        warn(f"In {domain}: Skipped {skipped}")
    users, items = (kind_of(table.field(file.table.layout.positions[role]).type) for role in (USER, ITEM))
    entries = merged(found.table.entries[:0], found.table.entries)
    return Read(replace(found.table, entries=entries), found.scale, users, items, shape)


def _frame(frame: pd.DataFrame, wanted: Sequence[Role], options: ReadOptions, one_user: bool) -> pa.Table:
    columns, roles = frame_columns(frame), Columns(wanted, options)
    if one_user and not roles.is_ordered and USER not in roles.matches([name for name, _ in columns]):
        columns.append((USER.name, pd.Series(0, frame.index)))
    return frame_table(columns, roles)
