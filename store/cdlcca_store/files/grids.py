"""Tells titles, headers and data apart in the first rows of a grid of cells."""

import re
from collections import Counter
from collections.abc import Sequence

from cdlcca_store.files.cells import NO_VALUE
from cdlcca_store.files.layout import Grid, Layout, cell_at, filled
from cdlcca_store.files.roles import Role, plain

_DIGIT = re.compile(r"\d")


def first_full(rows: Grid) -> int:
    """Returns the first row that is not a title: it fills two cells or more, and about as
    many as most rows do.
    """
    counts = [len(filled(row)) for row in rows]
    usual = max(Counter(filter(None, counts)).most_common(1), default=(0, 0))[0]
    return next((index for index, count in enumerate(counts) if count >= min(usual, max(2, usual - 1))), 0)


def extent(rows: Grid) -> tuple[int, range]:
    """Returns the usual number of fields in a row, and the span of them that holds anything."""
    width = Counter(len(row) for row in rows if filled(row)).most_common(1)[0][0]
    used = [position for row in rows for position, cell in enumerate(row[:width]) if cell.strip()]
    return width, range(min(used), max(used) + 1)


def is_unknown_header(
    rows: Grid, order: Sequence[Role | None], *, is_given: bool, has_known_name: bool
) -> bool:
    """Returns whether the first of some rows is a header, although it does not name the roles.

    Args:
        rows: The rows, from that one on.
        order: The roles that its cells would have if it were data.
        is_given: Whether the user gave that order.
        has_known_name: Whether one of its cells is the name of some role.
    """
    row, cells = rows[0], filled(rows[0])
    if any(not re.search(r"[^\W\d]", cell) for cell in cells):
        return False
    first = extent(rows)[1].start
    by_role = dict(zip(order, row[first:], strict=False))
    if any(role and role.is_numeric and _is_word(cell) for role, cell in by_role.items()):
        return True
    if any(map(_DIGIT.search, cells)):
        return False
    if is_given:  # Only plain evidence may take a row from a file that the user has described.
        return any(role and plain(cell) in role.aliases for role, cell in by_role.items())
    return has_known_name or _has_digits_below(
        [other for other in rows[1:] if filled(other)], range(first, len(row))
    )


def _is_word(cell: str) -> bool:
    return cell.strip().casefold() not in NO_VALUE and not _DIGIT.search(cell)


def _has_digits_below(below: Grid, positions: range) -> bool:
    return len(below) > 1 and any(
        sum(bool(_DIGIT.search(cell_at(row, position))) for row in below) >= 0.7 * len(below)
        for position in positions
    )


def is_data(row: Sequence[str], layout: Layout) -> bool:
    """Returns whether a `row` reads as data under the `layout`."""
    cells = {role: cell_at(row, position) for role, position in layout.positions.items()}
    numbers = [cell for role, cell in cells.items() if role.is_numeric]
    return bool(numbers) and all(cells.values()) and all(_DIGIT.match(cell) for cell in numbers)
