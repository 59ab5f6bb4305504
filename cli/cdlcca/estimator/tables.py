"""Frames and sparse matrices as Arrow tables, which is what the importer's reader takes."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cdlcca_store import InvalidError, Scale
from cdlcca_store.errors import quoted
from cdlcca_store.files.checking import ScaleChoice
from cdlcca_store.files.layout import Columns

_UNPADDED = ("coo", "csr", "csc")  # the other formats store zeros that nobody gave, or cannot store any


def frame_columns(frame: pd.DataFrame) -> list[tuple[str, Any]]:
    """The columns, and after them each named level of the index."""
    columns = [(str(name), frame.iloc[:, place]) for place, name in enumerate(frame.columns)]
    levels = [
        (str(name), frame.index.get_level_values(place))
        for place, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return [*columns, *levels]


def frame_table(columns: list[tuple[str, Any]], roles: Columns) -> pa.Table:
    """An unused column may hold anything. Only numbers are kept of it, in case they are the ratings."""
    names = [name for name, _ in columns]
    used = roles.of_names(names).positions.values()
    arrays = [
        _array(name, cells) if place in used or cells.dtype.kind in "iuf" else pa.nulls(len(cells))
        for place, (name, cells) in enumerate(columns)
    ]
    return pa.table(arrays, names=names)


def matrix_table(matrix: Any, scale: ScaleChoice) -> pa.Table:
    """A row's number is the user's id, and a column's the item's. Repeated entries are not summed."""
    cells = matrix.tocoo()
    values = cells.data
    if values.dtype.kind not in "biuf":
        raise InvalidError(f"The matrix holds {values.dtype}, and not ratings.")
    zero_is_a_rating = isinstance(scale, Scale) and scale.low <= 0 <= scale.high
    kept = (values != 0) | (zero_is_a_rating and matrix.format in _UNPADDED)
    table = {"user": cells.row[kept], "item": cells.col[kept]}
    only_marks = scale == "auto" and (values[kept] == 1).all()
    return pa.table(table if only_marks else table | {"rating": values[kept].astype(np.float64)})


def _array(name: str, cells: Any) -> pa.Array:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = np.asarray(cells)
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        raise InvalidError(f"The column {quoted(name)} must hold only text, or only numbers.") from None
