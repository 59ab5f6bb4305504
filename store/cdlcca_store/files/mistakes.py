"""Files whose every row is sound, and that would still be taken the wrong way."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.cells import NO_VALUE
from cdlcca_store.files.layout import Layout
from cdlcca_store.files.numeric_ids import WITH_POINT, without_points
from cdlcca_store.files.pieces import Piece
from cdlcca_store.files.rating_cells import THUMBS
from cdlcca_store.files.roles import ITEM, RATING, RATING_ROLES, USER, Role, plain
from cdlcca_store.files.wording import Wording

_SAMPLE = 2000
_STAR_LIKE = re.compile(r"(\d|10)([.,]\d\d?)?")
_NOT_RATINGS = re.compile(
    r"qty|quantity|count|plays|clicks|views|price|amount|weight|type|rank|position|(id|index)$"
    r"|verified|gender|sex|mobile|weekend|promo|return|cancel|reorder|isread|isreviewed"
)
_FEEDBACK = re.compile(r"like|thumb|vote|rating|score|stars|grade|recommend|feedback|opinion|label")
_NO_RATING = NO_VALUE | {"nan"}
_ANY_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_THUMB_NUMBER = re.compile(r"[+-]?[01](\.0)?")
_ROUNDED = r"^\d[.,]\d{2,5}E\+1\d$"
_AMAZON_PRODUCT = re.compile(r"B[0-9A-Z]{9}|\d{9}[\dX]")
_AMAZON_REVIEWER = re.compile(r"A[0-9A-Z]{8,27}")


class KnownIds(NamedTuple):
    """What the store already holds.

    Attributes:
        users: Counts how many of some user ids it has.
        items: The same for item ids.
        has_pointed: Whether any id of a role, `user` or `item`, is written like `12.0`.
    """

    users: Callable[[Sequence[str]], int]
    items: Callable[[Sequence[str]], int]
    has_pointed: Callable[[str], bool] = lambda role: False


def check_for_unnamed_ratings(layout: Layout, wording: Wording) -> None:
    """Refuses a `layout` in which an unused column looks like stars or thumbs.

    Otherwise ratings under an unknown name would be dropped silently. `wording` names the options in the
    advice.
    """
    if RATING in layout.positions.keys() | layout.given | layout.fixed.keys():
        return
    for position in layout.unused():
        cells = [cell.casefold() for cell in layout.cells(position) if cell.casefold() not in _NO_RATING]
        if _could_be_ratings(plain(layout.header[position]), cells):
            name = layout.label(position)
            thumbs = f" with {wording.option('scale', '0:1')}" * (set(cells) <= {"0", "1", *THUMBS})
            raise InvalidError(
                f"No column is known to hold the rating, but {name} looks as if it might. "
                f"Give {wording.option('columns', f'rating={name}')}{thumbs} if it does, or rating=- if not."
            )


def _could_be_ratings(name: str, cells: list[str]) -> bool:
    if _NOT_RATINGS.search(name) and not (_FEEDBACK.search(name) and name.endswith("type")):
        return False
    if cells and all(cell in THUMBS or _THUMB_NUMBER.fullmatch(cell) for cell in cells):
        return len(set(cells)) > 1 or bool(_FEEDBACK.search(name))
    return _mostly(_ANY_NUMBER if _FEEDBACK.search(name) else _STAR_LIKE, cells)


def check_not_swapped(
    layout: Layout, pieces: Sequence[Piece], known: KnownIds | None, wording: Wording
) -> None:
    """Refuses a table whose user and item columns seem to be swapped.

    Args:
        layout: The table's layout. Roles that the user gave are trusted.
        pieces: Its rows.
        known: The ids that the store holds, to compare them with.
        wording: How to name options in advice.
    """
    if {USER, ITEM} & (layout.given | layout.fixed.keys()):
        return
    users, items = _sample([piece.users for piece in pieces]), _sample([piece.items for piece in pieces])
    if not layout.header and _mostly(_AMAZON_PRODUCT, users) and _mostly(_AMAZON_REVIEWER, items):
        sign = "its users look like Amazon's products, and its items like Amazon's reviewers"
    elif (
        known
        and known.users(items) > len(items) / 2
        and known.users(users) <= len(users) / 2
        and known.items(items) <= len(items) / 2
    ):
        sign = "most of its items are known as users, and most of its users are not"
    else:
        return
    raise InvalidError(
        f"The user and item columns seem to be swapped: {sign}. "
        f"Give {wording.option('columns', _order(layout, swapped=True))} to swap them back. "
        f"If they are right as they are, give {wording.option('columns', _order(layout))}."
    )


def mend_ids(layout: Layout, pieces: Sequence[Piece], known: KnownIds | None, wording: Wording) -> None:
    """Mends or refuses ids that were once taken for numbers: 12.0 is 12, but 9.78031E+12 makes one of many.

    Args:
        layout: The table's layout, which may confirm the ids as they are.
        pieces: Its rows, whose names are changed in place.
        known: What the store holds.
        wording: How to name options in advice.
    """
    if layout.given >= set(RATING_ROLES) or _is_our_export(layout):
        return
    for role, field in ((USER, "users"), (ITEM, "items")):
        parts = [getattr(piece, field) for piece in pieces]
        if role in layout.fixed:
            continue
        if whole := whole_ids(parts, role, known):
            for piece, names in zip(pieces, whole, strict=True):
                setattr(piece, field, names)
            continue
        sample = _sample(parts)
        rounded = pa.chunked_array(
            [names.filter(pc.match_substring_regex(names, _ROUNDED)) for names in parts], pa.string()
        )
        if _mostly(WITH_POINT, sample):
            harm = "Most ids, but not all, look like whole numbers that were saved with a decimal point"
        elif len(rounded):
            harm = f"The id {rounded[0]} looks like a long number that a spreadsheet has rounded"
        else:
            continue
        raise InvalidError(
            f"{harm}. Save the {wording.holder} again with its ids as text. "
            f"If they are right as they are, give {wording.option('columns', _order(layout))}."
        )


def whole_ids(parts: list[pa.Array], role: Role, known: KnownIds | None) -> list[pa.Array] | None:
    """Reads ids that are all written like `12.0`.

    Args:
        parts: The ids, a chunk at a time.
        role: `USER` or `ITEM`.
        known: What the store holds.

    Returns:
        The ids as whole numbers, or as they are if the store has them so. None if they are written otherwise.
    """
    whole = without_points(parts)
    if whole and known and known.has_pointed(role.name):
        count = known.users if role is USER else known.items
        return whole if count(_sample(whole)) > count(_sample(parts)) else parts
    return whole


def _is_our_export(layout: Layout) -> bool:
    names = [role.name for role in RATING_ROLES]
    return list(layout.header[: len(names)]) == names and all(
        time.endswith("Z") for time in layout.cells(len(names) - 1)
    )


def _order(layout: Layout, *, swapped: bool = False) -> str:
    """The layout as `--columns` takes it."""
    renamed = {USER: ITEM, ITEM: USER} if swapped else {}
    names = {position: renamed.get(role, role).name for role, position in layout.positions.items()}
    first = 0 if layout.header else min(names)
    return ",".join(names.get(position, "-") for position in range(first, max(names) + 1))


def _sample(parts: Sequence[pa.Array]) -> list[str]:
    step = sum(map(len, parts)) // _SAMPLE + 1
    return list({name for names in parts for name in names[::step].to_pylist()} - {""})


def _mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(name)) for name in names) > 0.9 * len(names)
