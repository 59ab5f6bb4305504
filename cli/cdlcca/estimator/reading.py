"""One domain's ratings, through the importer's reader and merge rule."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypedDict

import pandas as pd
import pyarrow as pa
from scipy import sparse

from cdlcca.estimator.ids import Kind, kind_of
from cdlcca.estimator.tables import frame_columns, frame_table, matrix_table
from cdlcca.estimator.warning import warn
from cdlcca.options import as_list
from cdlcca_store import InvalidError, Scale
from cdlcca_store.errors import counted, quoted
from cdlcca_store.files.checking import ScaleChoice
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.dates import DateOrder
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.files.ratings import read_ratings
from cdlcca_store.files.roles import ITEM, RATING_ROLES, USER
from cdlcca_store.files.wording import Wording
from cdlcca_store.ratings.merge import winners
from cdlcca_store.ratings.table import RatingTable

Ratings: TypeAlias = pd.DataFrame | sparse.sparray | sparse.spmatrix
Unrated: TypeAlias = float | str | Sequence[float | str]
GivenScale: TypeAlias = tuple[float, float] | str | None


class Reading(TypedDict, total=False):
    """`cdlcca import`'s flags of the same names. A mapping gives one for each domain."""

    columns: str | Mapping[str, str]
    dates: Literal["day-first", "month-first"] | Mapping[str, Literal["day-first", "month-first"]]
    skip_bad_rows: bool
    unrated: Unrated | Mapping[str, Unrated]


@dataclass(frozen=True)
class Read:
    table: RatingTable  # merged
    scale: Scale | None
    user_kind: Kind
    item_kind: Kind
    shape: tuple[int, int] | None  # None for a frame


class Keywords(Wording):
    holder = "data"
    undone = "done"

    def __init__(self, domain: str) -> None:
        self._domain = domain

    def option(self, name: str, value: str = "") -> str:
        if name == "skip-bad-rows":
            return "skip_bad_rows=True"
        if name == "user":
            return "a column of users"
        if name in ("attributes", "category-separator"):
            return f"{name.replace('-', '_')}={value}"
        if not value:
            return "fit's scale=" if name == "scale" else f"{name}="
        unquoted = re.sub("['\"]", "", value)
        return f"{name}={ {self._domain: unquoted} }"  # by domain, so that it leaves the others alone


def is_ratings(given: object) -> bool:
    return isinstance(given, pd.DataFrame) or sparse.issparse(given)


def check_options(options: Mapping[str, object], domains: Collection[str]) -> None:
    for name, value in options.items():
        if name not in Reading.__annotations__:
            raise TypeError(f"There is no argument {quoted(name)}.")
        check_domains(value if isinstance(value, Mapping) else (), domains, f"{name}=")


def check_domains(named: Collection[str], domains: Collection[str], where: str) -> None:
    if unknown := [name for name in named if name not in domains]:
        hint = " Name columns as in columns='user=Member,item=SKU'." * (where == "columns=")
        raise InvalidError(
            f"{where} names {quoted(unknown[0])}, which is no domain. The domains are {', '.join(domains)}."
            + hint
        )


def for_domain(domain: str, option: Any, default: object = None) -> Any:
    return option.get(domain, default) if isinstance(option, Mapping) else option


def scale_choice(given: Any) -> ScaleChoice:
    if isinstance(given, str):
        return "auto" if given == "auto" else Scale.parse(given)
    try:
        return None if given is None else Scale(*map(float, given))
    except TypeError:
        raise InvalidError(f"{given!r} is not a scale: give its ends, as in (1, 5), or None.") from None


@contextmanager
def within(domain: str) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise InvalidError(f"In {domain}: {error}") from None


def read(domain: str, given: Any, scale: ScaleChoice, reading: Reading, *, one_user: bool = False) -> Read:
    """With `one_user`, a frame needs no column of users, and a matrix may be a bare row."""
    dates = for_domain(domain, reading.get("dates"))
    options = ReadOptions(
        for_domain(domain, reading.get("columns")),
        dates=dates and DateOrder(dates),
        skip_bad_rows=reading.get("skip_bad_rows", False),
        unrated=[str(each) for each in as_list(for_domain(domain, reading.get("unrated", ()), ()))],
        wording=Keywords(domain),
    )
    with within(domain):
        if not is_ratings(given):
            raise InvalidError(
                "The ratings must be a pandas data frame of user, item and rating, or a SciPy sparse matrix "
                f"with a row for each user, and not {type(given).__name__}."
            )
        if isinstance(given, pd.DataFrame):
            table, shape = _frame(given, options, one_user), None
        else:
            matrix = given.reshape(1, -1) if one_user and given.ndim == 1 else given
            if matrix.ndim != 2:
                raise InvalidError("The matrix must have two dimensions: users and items.")
            table, shape, options = matrix_table(matrix, scale), matrix.shape, replace(options, columns=None)
        found = read_ratings([table], scale, options)

    (file,) = found.files
    if file.skipped.count:
        skipped = f"{counted(file.skipped.count, 'bad row')}:\n{file.skipped.listing(file.table.unit)}"
        warn(f"In {domain}: Skipped {skipped}")
    users, items = (kind_of(table.field(file.table.layout.positions[role]).type) for role in (USER, ITEM))
    return Read(replace(found.table, entries=winners(found.table.entries)), found.scale, users, items, shape)


def _frame(frame: pd.DataFrame, options: ReadOptions, one_user: bool) -> pa.Table:
    columns, roles = frame_columns(frame), Columns(RATING_ROLES, options)
    if one_user and not roles.is_ordered and USER not in roles.matches([name for name, _ in columns]):
        columns.append((USER.name, pd.Series(0, frame.index)))
    return frame_table(columns, roles)
