"""The options of a list as keyword arguments, for type checkers. The estimator and the client share them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

Items: TypeAlias = Hashable | Iterable[Hashable | Mapping[str, Any]]
"""Some items' ids, or one."""
Names: TypeAlias = str | Iterable[str]


class ListArguments(TypedDict, total=False):
    """The parameters of `GET /recommend` of the same names. One value stands for a list of one.

    Attributes:
        offset: How many of the best items to pass over.
        exclude: Items to leave out.
        category: Only items in any of these categories.
        candidates: Only these items.
        where: Only items whose attributes pass all of these rules, such as `stock>0`.
        max_per: Such as `brand:2`, for at most two items of one brand.
        min_rating: Only items whose predicted rating is at least this.
        include_seen: Leave out only what the user dislikes, and not all that they have had.
        diversity: From 0 to 1, how far to prefer items that are unlike those above them.
        novelty: From 0 to 1, the share of the places that go to less popular items.
    """

    offset: int
    exclude: Items | None
    category: Names | None
    candidates: Items | None
    where: Names | None
    max_per: Names | None
    min_rating: float | None
    include_seen: bool
    diversity: float
    novelty: float
