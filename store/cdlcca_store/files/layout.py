"""Works out, from a file's first rows and `--columns`, where the data starts and which column is which."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cdlcca_store.attributes import FIELD_NAMES
from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.cells import NO_VALUE
from cdlcca_store.files.other_columns import AttributeColumns
from cdlcca_store.files.roles import Role, plain
from cdlcca_store.files.wording import FLAGS, Wording

HEAD_ROWS = 200
"""How many rows are looked at."""
MAX_COLUMNS = 1000

Rows = Sequence[Sequence[str]]

_SKIP = "-"
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Layout:
    positions: dict[Role, int]
    header: Sequence[str]
    """Empty for a file that has none."""
    width: int
    start: int = 0
    """How many rows come before the data."""
    sample: Rows = ()
    """The first rows of data."""
    given: frozenset[Role] = frozenset()
    """The roles that `--columns` settled, which are not to be doubted."""

    def cells(self, position: int) -> list[str]:
        """The sample's cells in one column, less the empty ones."""
        return _filled([_cell(row, position) for row in self.sample])

    def label(self, position: int) -> str:
        named = position < len(self.header) and self.header[position].strip()
        return quoted(named) if named else f"column {position + 1}"

    def unused(self) -> list[int]:
        """The named columns that have no role."""
        taken = set(self.positions.values())
        return [
            position for position, name in enumerate(self.header) if name.strip() and position not in taken
        ]


class Columns:
    """The roles to fill, and what `--columns` says of them: an order, some names, or nothing.

    Args:
        roles: The roles, in the order of a file with no header.
        option: The value of `--columns`.
        wording: How to name that option in advice.
        attributes: What takes the remaining columns, in a table of items.
    """

    def __init__(
        self,
        roles: Sequence[Role],
        option: str | None,
        wording: Wording = FLAGS,
        attributes: AttributeColumns | None = None,
    ) -> None:
        self.roles, self.attributes = roles, attributes
        self._spelt = partial(wording.option, "columns")
        self._holder = wording.holder
        self._order: list[Role | None] = []
        self._names: dict[Role, str] = {}
        parts = [] if option is None else [part.strip() for part in option.split(",")]
        if all("=" in part for part in parts):
            pairs = [part.split("=", 1) for part in parts]
            self._names = {self._role(role): name.strip() for role, name in pairs}
            given = [self._role(role) for role, _ in pairs]
        else:
            self._order = [None if part == _SKIP else self._role(part) for part in parts]
            given = list(filter(None, self._order))
            if missing := [role.name for role in roles if role.is_id and role not in given]:
                raise InvalidError(f"{self._spelt()} must say which column is the {missing[0]}.")
        if len(set(given)) < len(given):
            raise InvalidError(f"{self._spelt()} gives a role twice.")
        self._given = frozenset(roles if self._order else self._names)

    @property
    def is_ordered(self) -> bool:
        return bool(self._order)

    def matches(self, names: Sequence[str]) -> dict[Role, int]:
        """The roles that these column names fill."""
        if self.attributes and not self._names and tuple(names[: len(FIELD_NAMES)]) == FIELD_NAMES:
            return {
                role: place for place, role in enumerate(self.roles)
            }  # An export's other names are attributes.
        plains = [plain(name) for name in names]
        found: dict[Role, int] = {}
        for role, wanted in self._names.items():
            exact = [position for position, name in enumerate(names) if name.strip() == wanted]
            alike = [position for position, name in enumerate(plains) if name and name == plain(wanted)]
            if wanted != _SKIP and (exact or alike):
                found[role] = (exact or alike)[0]
        free = {name: position for position, name in enumerate(plains) if position not in found.values()}
        for role in self.roles:
            if role not in self._names and (alias := next(filter(free.__contains__, role.aliases), None)):
                found[role] = free.pop(alias)
        return {role: found[role] for role in self.roles if role in found}

    def find_header(self, rows: Rows) -> int | None:
        """The row that names the most roles, and all that are needed. Title rows may stand above it."""
        first_full, best, most = _first_full(rows), None, 0
        for index, row in enumerate(rows):
            found = self.matches(row[:MAX_COLUMNS])
            # Further down, a single telling word is more likely someone's data.
            if len(found) > most and not self._lacking(found) and (len(found) > 1 or index == first_full):
                best, most = index, len(found)
        return best

    def of_names(self, names: Sequence[str], start: int = 0, sample: Rows = ()) -> Layout:
        """The layout under a header, or of a format in which every column has a name."""
        if self._order:
            found, taken = self._in_order(self._order, range(len(names))), list(range(len(self._order)))
        else:
            found = self._by_name(names)
            taken = list(found.values())
        if self.attributes:
            found |= self.attributes.find(names[:MAX_COLUMNS], taken)
        return Layout(found, names, len(names), start, sample, self._given)

    def of_rows(self, rows: Rows) -> Layout:
        """The layout of a grid, which may or may not have a header."""
        if not any(map(_filled, rows)):
            raise InvalidError("The file is empty.")
        index = self.find_header(rows)
        if index is None:
            index = _first_full(rows)
            if not self._names and not self._is_unknown_header(rows[index], rows[index + 1 :]):
                return self._without_header(rows)
        layout = self.of_names(rows[index], index + 1, rows[index + 1 :])
        if any(_is_data(row, layout) for row in rows[:index]):
            raise InvalidError("There are rows of data above the header. Move the header to the top.")
        return layout

    def _by_name(self, names: Sequence[str]) -> dict[Role, int]:
        found = self.matches(names)
        if lacking := self._lacking(found):
            role = lacking[0]
            what = (
                f"is named {quoted(self._names[role])}"
                if role in self._names
                else f"is known to hold the {role.name}"
            )
            raise self._unclear(f"No column {what}", names)
        spelt = [name.strip() for name in names]
        if twice := [spelt[position] for position in found.values() if spelt.count(spelt[position]) > 1]:
            raise self._unclear(f"Two columns are named {quoted(twice[0])}", names)
        return found

    def _without_header(self, rows: Rows) -> Layout:
        width, used = _extent(rows)
        if self._order:
            return Layout(
                self._in_order(self._order, range(used.start, width)), (), width, 0, rows, self._given
            )
        if not sum(role.is_id for role in self.roles) <= len(used) <= len(self.roles):
            raise self._unclear(
                "The file has no header that says which column is which", rows[_first_full(rows)]
            )
        # A column that starts out empty may be filled further down.
        return Layout(
            dict(zip(self.roles, range(used.start, width), strict=False)), (), width, 0, rows, self._given
        )

    def _is_unknown_header(self, row: Sequence[str], below: Rows) -> bool:
        cells = _filled(row)
        if any(not re.search(r"[^\W\d]", cell) for cell in cells):
            return False
        first = _extent([row, *below])[1].start
        by_role = dict(zip(self._order or self.roles, row[first:], strict=False))
        if any(role and role.is_numeric and _is_word(cell) for role, cell in by_role.items()):
            return True
        if any(map(_DIGIT.search, cells)):
            return False
        if self._order:  # only plain evidence may take a row from a file that the user has described
            return any(role and plain(cell) in role.aliases for role, cell in by_role.items())
        below = [other for other in below if _filled(other)]
        return bool(self.matches(cells)) or _has_digits_below(below, range(first, len(row)))

    def _in_order(self, order: Sequence[Role | None], places: range) -> dict[Role, int]:
        if len(order) > len(places):
            raise InvalidError(
                f"{self._spelt()} lists {len(order)} columns, and the {self._holder} has only {len(places)}."
            )
        given = dict(zip(order, places, strict=False))
        return {role: given[role] for role in self.roles if role in given}

    def _lacking(self, found: dict[Role, int]) -> list[Role]:
        needed = [role for role in self.roles if role.is_id or self._names.get(role, _SKIP) != _SKIP]
        return [role for role in needed if role not in found]

    def _role(self, word: str) -> Role:
        for role in self.roles:
            if plain(word) in role.aliases and "=" not in word:
                return role
        raise InvalidError(f"{self._spelt()} cannot use {quoted(word)}. {self._usage()}")

    def _unclear(self, problem: str, names: Sequence[str]) -> InvalidError:
        shown = [quoted(name.strip()) for name in names if name.strip()]
        listing = ", ".join(shown[:40]) + (", …" if len(shown) > 40 else "")
        return InvalidError(f"{problem}. Its columns are {listing}. {self._usage()}")

    def _usage(self) -> str:
        names = [role.name for role in self.roles]
        by_name = ",".join(f"{name}=NAME" for name in names[:3])
        return (
            f"Name them with {self._spelt(by_name)}, "
            f"or give their order, as in {self._spelt(','.join(names))}, where - skips one."
        )


def _cell(row: Sequence[str], position: int) -> str:
    return row[position].strip() if position < len(row) else ""


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _first_full(rows: Rows) -> int:
    """The first row that is not a title: it fills two cells or more, and about as many as most rows do."""
    counts = [len(_filled(row)) for row in rows]
    usual = max(Counter(filter(None, counts)).most_common(1), default=(0, 0))[0]
    return next((index for index, count in enumerate(counts) if count >= min(usual, max(2, usual - 1))), 0)


def _extent(rows: Rows) -> tuple[int, range]:
    """The usual number of fields in a row, and the span of them that holds anything."""
    width = Counter(len(row) for row in rows if _filled(row)).most_common(1)[0][0]
    used = [position for row in rows for position, cell in enumerate(row[:width]) if cell.strip()]
    return width, range(min(used), max(used) + 1)


def _is_word(cell: str) -> bool:
    return cell.strip().casefold() not in NO_VALUE and not _DIGIT.search(cell)


def _has_digits_below(below: Rows, positions: range) -> bool:
    return len(below) > 1 and any(
        sum(bool(_DIGIT.search(_cell(row, position))) for row in below) >= 0.7 * len(below)
        for position in positions
    )


def _is_data(row: Sequence[str], layout: Layout) -> bool:
    cells = {role: _cell(row, position) for role, position in layout.positions.items()}
    numbers = [cell for role, cell in cells.items() if role.is_numeric]
    return bool(numbers) and all(cells.values()) and all(_DIGIT.match(cell) for cell in numbers)
