"""Files whose every row is sound, and that would still be taken the wrong way."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.checking import Piece
from cdlcca_store.files.layout import Layout
from cdlcca_store.files.roles import ITEM, RATING, RATING_ROLES, USER, plain
from cdlcca_store.files.wording import Wording

_SAMPLE = 2000
_STAR_LIKE = re.compile(r"(\d|10)([.,]\d\d?)?")
_NOT_RATINGS = re.compile(
    r"qty|quantity|count|plays|clicks|views|price|amount|weight|type|rank|position|(id|index)$"
)
_ROUNDED = r"^\d[.,]\d{2,5}E\+1\d$"
_WITH_POINT = re.compile(r"\d+[.,]0+")
_AMAZON_PRODUCT = re.compile(r"B[0-9A-Z]{9}|\d{9}[\dX]")
_AMAZON_REVIEWER = re.compile(r"A[0-9A-Z]{8,27}")


class KnownIds(NamedTuple):
    """Each function counts how many of some ids the store already has."""

    users: Callable[[Sequence[str]], int]
    items: Callable[[Sequence[str]], int]


def check_for_unnamed_ratings(layout: Layout, wording: Wording) -> None:
    """A column of stars under a name that we do not know must not be dropped without a word."""
    if RATING in layout.positions or RATING in layout.given:
        return
    for position in layout.unused():
        cells = layout.cells(position)
        is_graded = _mostly(_STAR_LIKE, cells) and not set(cells) <= {"0", "1"}
        if is_graded and not _NOT_RATINGS.search(plain(layout.header[position])):
            name = layout.label(position)
            raise InvalidError(
                f"No column is known to hold the rating, but {name} looks as if it might. "
                f"Give {wording.option('columns', f'rating={name}')} if it does, or rating=- if not."
            )


def check_not_swapped(
    layout: Layout, pieces: Sequence[Piece], known: KnownIds | None, wording: Wording
) -> None:
    if {USER, ITEM} & layout.given:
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


def check_ids_are_intact(layout: Layout, pieces: Sequence[Piece], wording: Wording) -> None:
    """Ids that were once taken for numbers: Excel's 9.78031E+12 makes one of many, and 12.0 is not 12."""
    if layout.given == set(RATING_ROLES) or _is_our_export(layout):
        return
    for parts in ([piece.users for piece in pieces], [piece.items for piece in pieces]):
        sample = _sample(parts)
        rounded = pa.chunked_array(
            [names.filter(pc.match_substring_regex(names, _ROUNDED)) for names in parts], pa.string()
        )
        if _mostly(_WITH_POINT, sample):
            harm = f"Ids such as {min(sample)} look like whole numbers that were saved with a decimal point"
        elif len(rounded):
            harm = f"The id {rounded[0]} looks like a long number that a spreadsheet has rounded"
        else:
            continue
        raise InvalidError(
            f"{harm}. Save the {wording.holder} again with its ids as text. "
            f"If they are right as they are, give {wording.option('columns', _order(layout))}."
        )


def _is_our_export(layout: Layout) -> bool:
    names = [role.name for role in RATING_ROLES]
    return list(layout.header) == names and all(time.endswith("Z") for time in layout.cells(len(names) - 1))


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
