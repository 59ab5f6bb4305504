"""Traces the rows that Arrow reads from delimited text back to the file's lines."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.files.quoting import Quoting
from cdlcca_store.files.table import Fault


class RecordIndex:
    """The records of a settled block, less its empty lines. Nothing is worked out until a row is bad."""

    def __init__(self, data: bytes, first_line: int, quoting: Quoting) -> None:
        self._data, self._first_line, self._quoting = data, first_line, quoting
        self._filler = f'{quoting.separator.decode()}" \t\n\xa0\x1a'

    def line(self, row: int) -> int:
        """Returns the number of the file's line on which the block's `row` starts."""
        return int(self._lines[row])

    def is_blank(self, row: int) -> bool:
        """Returns whether the block's `row` holds nothing but separators, quotes and white space."""
        start, end = self._spans[row]
        return not self._data[start:end].decode().strip(self._filler)

    def without_wider_than(self, width: int) -> tuple[bytes, list[Fault]]:
        """Returns the block with each record of over `width` fields blanked, and the faults of those."""
        separators = self._quoting.marks(self._data, self._quoting.separator)
        widths = np.diff(np.searchsorted(separators, self._spans)).ravel() + 1
        parts, faults, position = [], [], 0
        for row in np.flatnonzero(widths > width).tolist():
            start, end = self._spans[row]
            parts += [self._data[position:start], b"\n" * self._data.count(b"\n", start, end)]
            position = end
            if not self.is_blank(row):
                reason = f"The row has {widths[row]} fields, and the table has {width} columns."
                faults.append(Fault(self.line(row), reason))
        return b"".join([*parts, self._data[position:]]), faults

    @cached_property
    def _spans(self) -> NDArray[np.intp]:
        """Where each record starts, and where its last line feed is."""
        ends = self._quoting.marks(self._data, b"\n")
        starts = np.concatenate([[0], ends + 1])[:-1]
        return np.column_stack([starts, ends])[starts < ends]

    @cached_property
    def _lines(self) -> NDArray[np.intp]:
        feeds = np.flatnonzero(np.frombuffer(self._data, np.uint8) == ord("\n"))
        return self._first_line + np.searchsorted(feeds, self._spans[:, 0])
