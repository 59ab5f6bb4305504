"""Works out, from a table's first rows and `--columns`, where the data starts and which column is which."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from cdlcca_store.attributes import FIELD_NAMES
from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files import grids
from cdlcca_store.files.layout import MAX_COLUMNS, Fixed, Grid, Layout, filled
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.files.other_columns import AttributeColumns
from cdlcca_store.files.roles import USER, Role, plain
from cdlcca_store.files.table import EmptyFileError
from cdlcca_store.ids import clean_id

_SKIP = "-"


class Columns:
    """The roles to fill, and what `--columns` says of them: an order, some names, or nothing.

    Args:
        roles: The roles, in the order of a file with no header.
        options: What the user has said.
        attributes: What takes the remaining columns, in a table of items.
        folders: The columns that the names of the file's folders give, with their values.
    """

    def __init__(
        self,
        roles: Sequence[Role],
        options: ReadOptions,
        attributes: AttributeColumns | None = None,
        folders: Mapping[str, str] | None = None,
    ) -> None:
        self.roles, self.attributes, self._user = roles, attributes, options.user
        self._option, self._holder = options.wording.option, options.wording.holder
        self._spelt = partial(self._option, "columns")
        self._order: list[Role | None] = []
        self._names: dict[Role, str] = {}
        parts = [] if options.columns is None else [part.strip() for part in options.columns.split(",")]
        if all("=" in part for part in parts):
            pairs = [part.split("=", 1) for part in parts]
            self._names = {self._role(role): name.strip() for role, name in pairs}
            given = [self._role(role) for role, _ in pairs]
        else:
            self._order = [None if part == _SKIP else self._role(part) for part in parts]
            given = list(filter(None, self._order))
        if len(set(given)) < len(given):
            raise InvalidError(f"{self._spelt()} gives a role twice.")
        self._given = frozenset(roles if self._order else self._names)
        self._fixed = self._fixed_by(folders or {})
        if self._order and (missing := self._lacking(given)):
            raise InvalidError(f"{self._spelt()} must say which column is the {missing[0].name}.")

    @property
    def is_ordered(self) -> bool:
        """Whether `--columns` gives the roles in order."""
        return bool(self._order)

    def matches(self, names: Sequence[str]) -> dict[Role, int]:
        """Returns the position of each role that one of the column `names` fills."""
        # In our own export of items, every later column is an attribute, whatever its name.
        if self.attributes and not self._names and tuple(names[: len(FIELD_NAMES)]) == FIELD_NAMES:
            return dict(zip(self.roles, range(len(names)), strict=False))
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

    def find_header(self, rows: Grid) -> int | None:
        """Returns the index of the header among the first `rows`, or None if there is none.

        The header is the row that names the most roles, including all that are needed. Title rows may stand
        above it.
        """
        first_full, best, most = grids.first_full(rows), None, 0
        for index, row in enumerate(rows):
            found = self.matches(row[:MAX_COLUMNS])
            # Further down, a single telling word is more likely someone's data.
            if len(found) > most and not self._lacking(found) and (len(found) > 1 or index == first_full):
                best, most = index, len(found)
        return best

    def of_names(self, names: Sequence[str], start: int = 0, sample: Grid = ()) -> Layout:
        """Works out the layout of a table whose columns have names.

        Args:
            names: The header, or the names that the format gives its columns.
            start: How many rows come before the data.
            sample: The first rows of data.

        Returns:
            The layout.
        """
        if self._order:
            found, taken = self._in_order(self._order, range(len(names))), list(range(len(self._order)))
        else:
            found = self._by_name(names)
            taken = list(found.values())
        if self.attributes:
            found |= self.attributes.find(names[:MAX_COLUMNS], taken)
        return self._layout(found, names, len(names), start, sample)

    def of_rows(self, rows: Grid) -> Layout:
        """Returns the layout of a grid from its first `rows`, which may or may not include a header."""
        if not any(map(filled, rows)):
            raise EmptyFileError
        index = self.find_header(rows)
        if index is None:
            index = grids.first_full(rows)
            if not self._names and not self._is_unknown_header(rows[index:]):
                return self._without_header(rows)
        layout = self.of_names(rows[index], index + 1, rows[index + 1 :])
        if any(grids.is_data(row, layout) for row in rows[:index]):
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
            hint = f" For one person's own ratings, give {self._option('user', 'NAME')}."
            raise self._unclear(f"No column {what}", names, hint * (lacking == [USER]))
        spelt = [name.strip() for name in names]
        if twice := [spelt[position] for position in found.values() if spelt.count(spelt[position]) > 1]:
            raise self._unclear(f"Two columns are named {quoted(twice[0])}", names)
        return found

    def _without_header(self, rows: Grid) -> Layout:
        width, used = grids.extent(rows)
        places = range(used.start, width)  # A column that starts out empty may be filled further down.
        if self._order:
            return self._layout(self._in_order(self._order, places), (), width, 0, rows)
        roles = self._by_position(len(used))
        if not sum(role.is_id for role in roles) <= len(used) <= len(roles):
            raise self._unclear(
                "The file has no header that says which column is which", rows[grids.first_full(rows)]
            )
        return self._layout(dict(zip(roles, places, strict=False)), (), width, 0, rows)

    def _by_position(self, count: int) -> Sequence[Role]:
        """The roles of so many unnamed columns. Spark leaves out of a file what its folder's name says."""
        unfixed = [role for role in self.roles if role not in self._fixed]
        return unfixed if count <= len(unfixed) else self.roles

    def _is_unknown_header(self, rows: Grid) -> bool:
        order = self._order or self._by_position(len(grids.extent(rows)[1]))
        return grids.is_unknown_header(
            rows, order, is_given=self.is_ordered, has_known_name=bool(self.matches(filled(rows[0])))
        )

    def _fixed_by(self, folders: Mapping[str, str]) -> dict[Role, Fixed]:
        names = list(folders)
        found = self.matches(names)
        if self.attributes:
            found |= self.attributes.find(names, found.values())
        fixed = {
            role: Fixed(folders[names[at]], f"the folders {quoted(names[at])}") for role, at in found.items()
        }
        if self._user is not None:
            fixed[USER] = Fixed(user := clean_id(self._user, "user id"), f"always {quoted(user)}")
        return fixed

    def _layout(
        self, found: dict[Role, int], header: Sequence[str], width: int, start: int, sample: Grid
    ) -> Layout:
        if self._user is not None and USER in found:
            raise InvalidError(
                f"Column {found[USER] + 1} holds users, so {self._option('user')} is not needed. "
                f"To give all its rows to one user even so, add {self._spelt('user=-')}."
            )
        fixed = {role: each for role, each in self._fixed.items() if role not in found}
        return Layout(found, header, width, start, sample, self._given, fixed)

    def _in_order(self, order: Sequence[Role | None], places: range) -> dict[Role, int]:
        if len(order) > len(places):
            raise InvalidError(
                f"{self._spelt()} lists {len(order)} columns, and the {self._holder} has only {len(places)}."
            )
        given = dict(zip(order, places, strict=False))
        return {role: given[role] for role in self.roles if role in given}

    def _lacking(self, found: Collection[Role]) -> list[Role]:
        needed = [role for role in self.roles if role.is_id or self._names.get(role, _SKIP) != _SKIP]
        return [role for role in needed if role not in found and role not in self._fixed]

    def _role(self, word: str) -> Role:
        for role in self.roles:
            if plain(word) in role.aliases and "=" not in word:
                return role
        raise InvalidError(f"{self._spelt()} cannot use {quoted(word)}. {self._usage()}")

    def _unclear(self, problem: str, names: Sequence[str], hint: str = "") -> InvalidError:
        shown = [quoted(name.strip()) for name in names if name.strip()]
        listing = ", ".join(shown[:40]) + (", …" if len(shown) > 40 else "")
        return InvalidError(f"{problem}. Its columns are {listing}. {self._usage()}{hint}")

    def _usage(self) -> str:
        names = [role.name for role in self.roles]
        by_name = ",".join(f"{name}=NAME" for name in names[:3])
        return (
            f"Name them with {self._spelt(by_name)}, "
            f"or give their order, as in {self._spelt(','.join(names))}, where - skips one."
        )
