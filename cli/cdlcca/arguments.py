"""The options of a list as keyword arguments, for type checkers. The estimator and the client share them."""

from collections.abc import Hashable, Iterable
from typing import TypeAlias, TypedDict

Items: TypeAlias = Hashable | Iterable[Hashable]
"""Some items' ids, or one."""
Names: TypeAlias = str | Iterable[str]


class ListArguments(TypedDict, total=False):
    """The parameters of `GET /recommend` of the same names. One value stands for a list of one.

    Attributes:
        offset: How many of the best items to pass over.
        exclude: Items to leave out.
        category: Only items in any of these categories.
        candidates: Only these items.
    """

    offset: int
    exclude: Items | None
    category: Names | None
    candidates: Items | None
