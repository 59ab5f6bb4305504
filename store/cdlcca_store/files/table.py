"""What every format is turned into: chunks of columns, whose rows can be traced back to the file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.cells import BadCells, cell_text
from cdlcca_store.files.layout import MAX_COLUMNS, Layout
from cdlcca_store.files.roles import Role
from cdlcca_store.files.wording import FLAGS, Wording

MAX_ROWS = 500_000_000
_FAULTS_SHOWN = 3


class Fault(NamedTuple):
    """One bad row of a file, and the reason that it is bad."""

    number: int
    """The file's own number for the line or row."""
    reason: str
    file: str = ""
    """In a folder, the file that has it."""


class EmptyFileError(InvalidError):
    """A file has nothing in it, which only a part of a folder may."""

    def __init__(self) -> None:
        super().__init__("The file is empty.")


@dataclass
class Chunk:
    """Some consecutive rows of a table, as one Arrow array for each role."""

    columns: dict[Role, pa.Array]
    number: Callable[[int], int]
    """The line or row in the file, for a row here. It may be slow, and is asked only about bad rows."""
    is_blank: Callable[[int], bool] = lambda row: False
    faults: list[Fault] = field(default_factory=list)
    """Rows too broken to be in the columns at all."""
    file: str = ""
    """In a folder, the file that it comes from."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def sift(self, problems: Sequence[BadCells]) -> tuple[NDArray[np.bool_], "BadRows"]:
        """Returns a mask of the rows without `problems`, and the bad rows. A blank row is neither."""
        first_problem = np.full(len(self), -1, dtype=np.int16)
        for index, problem in reversed(list(enumerate(problems))):
            first_problem[problem.rows] = index
        good = first_problem < 0
        bad = [row for row in np.flatnonzero(~good).tolist() if not self.is_blank(row)]
        faults = [
            Fault(self.number(row), problems[first_problem[row]].reason(row)) for row in bad[:_FAULTS_SHOWN]
        ]
        first = [fault._replace(file=self.file) for fault in sorted(faults + self.faults)[:_FAULTS_SHOWN]]
        return good, BadRows(len(bad) + len(self.faults), first)


@dataclass(frozen=True)
class BadRows:
    """The `count` of a table's bad rows, and the `first` few of them to show."""

    count: int = 0
    first: Sequence[Fault] = ()

    def __add__(self, more: "BadRows") -> "BadRows":
        return BadRows(self.count + more.count, sorted([*self.first, *more.first])[:_FAULTS_SHOWN])

    def listing(self, unit: str) -> str:
        """Returns a line of text for each of the first bad rows. `unit` is "line", "row" or the like."""
        return "\n".join(
            f"  {unit} {number}{file and f' of {file}'}: {reason}" for number, reason, file in self.first
        )

    def refusal(self, unit: str, wording: Wording = FLAGS) -> InvalidError:
        """Returns the error that lists the bad rows by their `unit`, with advice in the given `wording`."""
        what = "A row is bad" if self.count == 1 else "Some rows are bad"
        return InvalidError(
            f"{what}, so nothing was {wording.undone}.\n{self.listing(unit)}\n"
            f"Mend the {wording.holder}, or go on without such rows with {wording.option('skip-bad-rows')}."
        )


class Part(NamedTuple):
    """A stretch of a file that has been read and not yet parsed into a chunk."""

    parse: Callable[[], Chunk]
    """Can run on any thread."""
    done: float
    """The share of the file that has been read."""


@dataclass(frozen=True)
class Table:
    """An open table in any format: its layout, and the parts that hold its rows."""

    form: str
    """The format, in words."""
    unit: str
    """What the file's own numbers count: lines or rows."""
    layout: Layout
    parts: Iterator[Part]
    is_delimited: bool = False


def chunk_of_rows(roles: Iterable[Role], rows: Iterable[tuple[int, Sequence[object]]]) -> Chunk:
    """Returns a chunk of numbered `rows` of Python values, which have one value for each of the `roles`."""
    columns: dict[Role, list[str | None]] = {role: [] for role in roles}
    numbers, faults = [], []
    for number, values in rows:
        try:
            cells = [cell_text(value, role) for role, value in zip(columns, values, strict=True)]
        except InvalidError as error:
            faults.append(Fault(number, str(error)))
            continue
        numbers.append(number)
        for column, cell in zip(columns.values(), cells, strict=True):
            column.append(cell)
    arrays = {role: pa.array(column, pa.string()) for role, column in columns.items()}
    return Chunk(arrays, numbers.__getitem__, faults=faults)


@contextmanager
def errors_naming(source: object) -> Iterator[None]:
    """Puts the name of the `source` before the message of any `InvalidError`."""
    try:
        yield
    except InvalidError as error:
        raise InvalidError(f"{source}: {error}") from None


def check_row_count(count: int) -> None:
    """Refuses an import of `count` rows if that is past the limit."""
    if count > MAX_ROWS:
        raise InvalidError(f"One import takes at most {MAX_ROWS:,} rows. Split the file.")


def check_column_count(count: int) -> None:
    """Refuses a table of `count` columns if that is past the limit."""
    if count > MAX_COLUMNS:
        raise InvalidError(f"The file has more than {MAX_COLUMNS:,} columns, which is the limit.")
