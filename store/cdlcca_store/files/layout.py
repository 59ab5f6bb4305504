"""Where a table's data starts, and which of its columns is which."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cdlcca_store.errors import quoted
from cdlcca_store.files.roles import Role

HEAD_ROWS = 200
"""How many rows are looked at."""
MAX_COLUMNS = 1000

Grid = Sequence[Sequence[str]]


class Fixed(NamedTuple):
    """The `value` that a role has in every row of a file, and its `origin` in words."""

    value: str
    origin: str


@dataclass(frozen=True)
class Layout:
    """The columns of one table."""

    positions: dict[Role, int]
    header: Sequence[str]
    """Empty for a file that has none."""
    width: int
    start: int = 0
    """How many rows come before the data."""
    sample: Grid = ()
    """The first rows of data."""
    given: frozenset[Role] = frozenset()
    """The roles that `--columns` settled, which are not to be doubted."""
    fixed: dict[Role, Fixed] = field(default_factory=dict)
    """The roles that no column fills, but a folder's name or an option."""

    def cells(self, position: int) -> list[str]:
        """Returns the sample's cells in one column, less the empty ones."""
        return filled([cell_at(row, position) for row in self.sample])

    def label(self, position: int) -> str:
        """Returns what a message calls the column at a `position`."""
        named = position < len(self.header) and self.header[position].strip()
        return quoted(named) if named else f"column {position + 1}"

    def unused(self) -> list[int]:
        """Returns the named columns that have no role."""
        taken = set(self.positions.values())
        return [
            position for position, name in enumerate(self.header) if name.strip() and position not in taken
        ]


def cell_at(row: Sequence[str], position: int) -> str:
    """Returns the cell at a `position` of a `row`, trimmed. A row that ends before it has an empty one."""
    return row[position].strip() if position < len(row) else ""


def filled(row: Sequence[str]) -> list[str]:
    """Returns the cells of a `row` that hold something, trimmed."""
    return [cell.strip() for cell in row if cell.strip()]
