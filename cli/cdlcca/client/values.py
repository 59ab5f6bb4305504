"""From what callers have at hand to what JSON and a query can carry, without importing NumPy or pandas."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Any, Protocol, SupportsIndex, TypeAlias, runtime_checkable
from uuid import UUID


@runtime_checkable
class Frame(Protocol):
    """A pandas data frame."""

    @property
    def columns(self) -> Any:
        """The names of the columns."""

    def __getitem__(self, name: Any) -> Any: ...

    def to_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Returns the rows as Python values."""


Id: TypeAlias = str | SupportsIndex | UUID
Ids: TypeAlias = Id | Iterable[Id]
Records: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]] | Frame

_ID_FIELDS = ("user", "item", "from", "into")
_EXACT_BELOW = {"float16": 2**11, "float32": 2**24}


def plain(value: Any) -> Any:
    """Returns `value` in the types that JSON has. NaN and other missing values become None."""
    if isinstance(value, str):
        return str.__str__(value)  # an enum's value, and not its name
    if isinstance(value, Mapping):
        return {name: plain(_exact(part) if name in _ID_FIELDS else part) for name, part in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes) and getattr(value, "ndim", 1) != 0:
        return [plain(part) for part in value]
    if hasattr(value, "dtype"):  # as it is, a time in nanoseconds would give a bare number
        return plain((value.astype("datetime64[us]") if value.dtype.kind == "M" else value).item())
    return None if _is_missing(value) else _scalar(value)


def listed(values: Ids | None) -> list[Any] | None:
    """Returns the ids in `values` as a list. One id becomes a list of one, and None stays None."""
    return None if values is None else _as_list(_exact(values))


def records(rows: Records) -> list[dict[str, Any]]:
    """Returns the `rows` as dictionaries. A frame's empty cell is left out, but a mapping's None stays."""
    if isinstance(rows, Frame):
        for name in set(_ID_FIELDS).intersection(rows.columns):
            _exact(rows[name])
        every = [
            {name: cell for name, cell in row.items() if cell is not None} for row in rows.to_dict("records")
        ]
    else:
        every = [dict(row) for row in ([rows] if isinstance(rows, Mapping) else rows)]
    return [{name: cell for name, cell in row.items() if not _is_missing(cell)} for row in every]


def _exact(ids: Any) -> Any:
    """Returns the ids, unless they are narrow floats so large that several may have become one."""
    if isinstance(ids, list | tuple | set | Iterator):
        return [_exact(each) for each in ids]
    dtype = getattr(ids, "dtype", None)
    dtype = getattr(getattr(dtype, "categories", None), "dtype", dtype)
    kind = str(getattr(dtype, "numpy_dtype", dtype))
    if kind in _EXACT_BELOW and any(abs(each or 0) >= _EXACT_BELOW[kind] for each in _as_list(ids)):
        raise ValueError(
            f"The ids are {kind} numbers, which lose digits from {_EXACT_BELOW[kind]:,} on, so that "
            "different ids become one. Take them from their source again, as text or as integers."
        )
    return ids


def _as_list(values: Any) -> list[Any]:
    found = plain(values)
    return found if isinstance(found, list) else [found]


def _is_missing(value: object) -> bool:
    return type(value).__name__ == "NAType" or (isinstance(value, float | date) and value != value)


def _scalar(value: object) -> object:
    if isinstance(value, float | Decimal):
        # pandas turns whole ids into floats at the least excuse, and "7.0" would be somebody else.
        return int(value) if float(value).is_integer() and abs(float(value)) < 2**53 else float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if value is None or isinstance(value, int):
        return value
    raise TypeError(f"A value of type {type(value).__name__} cannot be sent.")
