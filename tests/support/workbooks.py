"""Writes small xlsx workbooks for the tests."""

import io

import xlsxwriter


def workbook(**sheets):
    """The bytes of a workbook with these sheets, each a list of rows."""
    buffer = io.BytesIO()
    options = {"in_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(buffer, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()
