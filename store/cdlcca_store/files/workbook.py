"""Spreadsheets: the one sheet of a workbook that holds the table."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.layout import HEAD_ROWS, MAX_COLUMNS, Layout
from cdlcca_store.files.table import Part, Table, chunk_of_rows
from cdlcca_store.files.workbook_size import check_workbook_size

_ROWS_PER_CHUNK = 100_000


def open_workbook(path: Path, columns: Columns, wanted: str | None) -> Table:
    """Opens the table in a spreadsheet.

    Args:
        path: The workbook's file.
        columns: Finds the roles of the sheet's columns.
        wanted: The name of the sheet, or None to choose the one that holds the table.

    Returns:
        The table.
    """
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_workbook_size(archive, path.stat().st_size)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose(book, columns, wanted)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidError(
            f"The file cannot be read as a workbook ({error}). If it is a zip archive, unpack it first."
        ) from None
    layout = columns.of_rows(_head(sheet))
    return Table(f"the sheet {quoted(sheet.name)}", "row", layout, _parts(sheet, layout))


def _choose(book: CalamineWorkbook, columns: Columns, wanted: str | None) -> CalamineSheet:
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    grids = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted in [each.name for each in grids]:
        return load(wanted)
    if wanted is None:
        sheets = [load(each.name) for each in grids if each.visible == SheetVisibleEnum.Visible]
        filled = [sheet for sheet in sheets if sheet.height]
        likely = [sheet for sheet in filled if columns.find_header(_head(sheet)) is not None] or filled
        if not likely:
            raise InvalidError("The workbook is empty.")
        if len(likely) == 1:
            return likely[0]
    names = ", ".join(quoted(each.name) for each in grids)
    raise InvalidError(f"Choose a sheet with --sheet. The workbook has {names}.")


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From the sheet's first row, so that they can be numbered as the user sees them."""
    for row in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
        yield row[:MAX_COLUMNS]


def _head(sheet: CalamineSheet) -> list[list[str]]:
    rows = islice(_rows(sheet), HEAD_ROWS)
    return [[cell.value if isinstance(cell, CellError) else str(cell) for cell in row] for row in rows]


def _parts(sheet: CalamineSheet, layout: Layout) -> Iterator[Part]:
    numbered = islice(enumerate(_rows(sheet), 1), layout.start, None)
    rows = (
        (number, [row[position] for position in layout.positions.values()])
        for number, row in numbered
        if any(str(cell).strip() for cell in row)
    )
    while some := list(islice(rows, _ROWS_PER_CHUNK)):
        yield Part(partial(chunk_of_rows, layout.positions, some), some[-1][0] / (sheet.total_height + 1))
