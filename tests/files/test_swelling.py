"""Small files that would swell to gigabytes are refused before they do."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from cdlcca_store import InvalidError
from cdlcca_store.files.catalogue import read_catalogue
from cdlcca_store.files.options import ReadOptions
from tests.support.workbooks import workbook

NAMES = [f"c{number}" for number in range(999)]
LONG = "x" * 30_000
UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from cdlcca_store import InvalidError
from cdlcca_store.files.ratings import read_ratings

resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29, 3 * 2**29))
for name in sys.argv[1:]:
    try:
        read_ratings([Path(name)])
    except InvalidError as error:
        print(error)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def repeated(value, count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), pa.array([value]))


def parquet(users, groups=1, **options):
    table, buffer = pa.table({"user": users, "item": repeated("a", len(users))}), io.BytesIO()
    with pq.ParquetWriter(buffer, table.schema, compression="zstd", store_schema=False, **options) as writer:
        for _ in range(groups):
            writer.write_table(table)
    return buffer.getvalue()


def one_string_in_every_cell():
    row = b'<row><c t="s"><v>2</v></c><c t="s"><v>2</v></c></row>'
    small = zipfile.ZipFile(io.BytesIO(workbook(Data=[["user", "item"], [LONG, LONG]])))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in small.namelist():
            archive.writestr(name, small.read(name).replace(b"</sheetData>", row * 50_000 + b"</sheetData>"))
    return buffer.getvalue()


def a_cell_in_the_far_corner():
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["user", "item"])
        sheet.write("XFD20000", 1)
    return buffer.getvalue()


def test_files_that_swell_are_refused_in_little_memory(put):
    files = {
        "repeats": parquet(repeated(LONG, 100_000)),
        "repeats in a list": parquet(pa.ListArray.from_arrays([0, 100_000], repeated(LONG, 100_000))),
        "shared prefixes": parquet(
            pa.repeat(LONG, 3000), use_dictionary=False, column_encoding={"user": "DELTA_BYTE_ARRAY"}
        ),
        "rows": parquet(repeated("a", 2**20), groups=12),
        "shared strings": one_string_in_every_cell(),
        "far corner": a_cell_in_the_far_corner(),
        "gzip": gzip.compress(b"user,item,note\n") + gzip.compress(f"a,b,{LONG}\n".encode() * 100) * 1000,
    }
    paths = [put(content, name) for name, content in files.items()]
    *messages, kilobytes = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP, *paths], text=True
    ).splitlines()
    assert ["times its size, which is the limit" in message for message in messages] == [True] * len(files)
    assert int(kilobytes) < 600_000


@pytest.mark.parametrize(
    "content",
    [
        ",".join(["item", *NAMES]) + "\n" + "a\n" * 50_000,
        json.dumps(dict.fromkeys(["item", *NAMES], "x")) + '\n{"item":1}' * 50_000,
    ],
    ids=["csv", "json"],
)
def test_short_rows_under_a_thousand_columns_are_not_filled_out(put, content):
    with pytest.raises(InvalidError, match="100 times its size"):
        read_catalogue(put(content), "shop", ReadOptions())
