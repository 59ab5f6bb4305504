"""What a user can say about how a table is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

from cdlcca_store.files.dates import DateOrder
from cdlcca_store.files.wording import FLAGS, Wording


@dataclass(frozen=True)
class ReadOptions:
    """The commands' flags of the same names.

    Attributes:
        columns: The columns' roles in order, or their names by role.
        encoding: The encoding of text that is not UTF-8.
        sheet: The sheet of a workbook.
        dates: Whether the day or the month comes first in a date.
        skip_bad_rows: Whether to go on without the bad rows.
        wording: How advice is to name these options.
        unrated: The values that mean "seen, not rated", each of which may be several between commas.
        user: The user of every row, for a table of one person's ratings.
        category_separator: What stands between an item's categories.
        attributes: The columns to keep as attributes, between commas, or `none`.
    """

    columns: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    dates: DateOrder | None = None
    skip_bad_rows: bool = False
    wording: Wording = FLAGS
    unrated: Sequence[str] = ()
    user: str | None = None
    category_separator: str | None = None
    attributes: str | None = None
