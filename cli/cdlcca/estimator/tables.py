"""Frames and sparse matrices as Arrow tables, which is what the importer's reader takes."""

from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa

from cdlcca_store import InvalidError, Scale
from cdlcca_store.errors import quoted
from cdlcca_store.files.checking import ScaleChoice
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.layout import HEAD_ROWS
from cdlcca_store.files.roles import RATING

_UNPADDED = ("coo", "csr", "csc")  # the other formats store zeros that nobody gave, or cannot store any


@runtime_checkable
class SparseMatrix(Protocol):
    """What is used of a SciPy sparse matrix or array. Those who have none need not install SciPy."""

    @property
    def format(self) -> str:
        """Its layout, such as `csr`."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Its length in each dimension."""

    def tocoo(self) -> Any:
        """Returns it as coordinates and values."""


def frame_columns(frame: pd.DataFrame) -> list[tuple[str, Any]]:
    """Returns the columns, and after them each named level of the index."""
    columns = [(str(name), frame.iloc[:, place]) for place, name in enumerate(frame.columns)]
    levels = [
        (str(name), frame.index.get_level_values(place))
        for place, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return [*columns, *levels]


def frame_table(columns: list[tuple[str, Any]], roles: Columns) -> pa.Table:
    """Returns the named `columns` of a frame as a table, for the reader to find its `roles` in."""
    names = [name for name, _ in columns]
    found = roles.of_names(names).positions
    arrays = [
        _array(name, cells) if place in found.values() else _unused(cells, RATING not in found)
        for place, (name, cells) in enumerate(columns)
    ]
    return pa.table(arrays, names=names)


def matrix_table(matrix: SparseMatrix, scale: ScaleChoice) -> pa.Table:
    """Returns a sparse `matrix` as a table of ratings on that `scale`.

    A row's number is the user's id, and a column's the item's. Repeated entries are not summed.
    """
    cells = matrix.tocoo()
    values = cells.data
    if values.dtype.kind not in "biuf":
        raise InvalidError(f"The matrix holds {values.dtype}, and not ratings.")
    zero_is_a_rating = isinstance(scale, Scale) and scale.low <= 0 <= scale.high
    kept = (values != 0) | (zero_is_a_rating and matrix.format in _UNPADDED)
    return pa.table(
        {"user": cells.row[kept], "item": cells.col[kept], "rating": values[kept].astype(np.float64)}
    )


def _unused(cells: Any, may_be_ratings: bool) -> pa.Array:
    """Such a column may hold anything. Its first rows are kept as text, in case they are the ratings."""
    if not may_be_ratings:
        return pa.nulls(len(cells))
    head = ["" if cell is None or cell is pd.NA else str(cell) for cell in islice(cells, HEAD_ROWS)]
    texts = pa.array([text.encode(errors="replace") for text in head], pa.string())
    return pa.concat_arrays([texts, pa.nulls(len(cells) - len(head), pa.string())])


def _array(name: str, cells: Any) -> pa.Array:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = np.asarray(cells)
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        raise InvalidError(f"The column {quoted(name)} must hold only text, or only numbers.") from None
