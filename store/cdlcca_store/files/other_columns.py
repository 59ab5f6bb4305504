"""Gives each column of a table of items that has no other role the role of an attribute."""

import re
from collections.abc import Collection, Sequence

from cdlcca_store.attributes import FIELD_NAMES, check_name
from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.formulas import unguard
from cdlcca_store.files.roles import RECBOLE_TYPE, Role
from cdlcca_store.files.wording import Wording

_UNNAMED = re.compile(r"|unnamed: \d+|__index_level_\d+__")  # This is how pandas saves a frame's index.


class AttributeColumns:
    """The attributes of one table.

    Args:
        option: The names of the columns to keep, between commas; `none`; or None for all of them.
        wording: How to name that option in advice.
    """

    def __init__(self, option: str | None, wording: Wording) -> None:
        names = [] if option in (None, "none") else str(option).split(",")
        self._wanted = None if option is None else {_name(name).casefold() for name in names} - {""}
        self._option = wording.option("attributes")
        self._roles: dict[str, Role] = {}

    def find(self, names: Sequence[str], taken: Collection[int]) -> dict[Role, int]:
        """Returns the attributes among the columns' `names` with their positions, leaving
        out those `taken`.
        """
        found: dict[Role, int] = {}
        for position, name in enumerate(map(_name, names)):
            key = name.casefold()
            is_wanted = not _UNNAMED.fullmatch(key) if self._wanted is None else key in self._wanted
            if is_wanted and position not in taken and key not in FIELD_NAMES:
                role = self._roles.setdefault(
                    key, Role(check_name(name), (), is_list=True, is_attribute=True)
                )
                if found.setdefault(role, position) != position:
                    raise InvalidError(
                        f"Two columns are named {quoted(name)}. "
                        f"Rename one, or name the columns to keep with {self._option}."
                    )
        return found

    def check_all_found(self) -> None:
        """Refuses a name in the option that `find` has not met, since it is likely misspelt."""
        if missing := sorted((self._wanted or set()) - self._roles.keys()):
            raise InvalidError(
                f"{self._option} names {quoted(missing[0])}, and no spare column has that name."
            )


def _name(header: str) -> str:
    return unguard(RECBOLE_TYPE.sub("", header).strip())
