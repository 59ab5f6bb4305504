"""Limits on what a packed file may swell to, so that a small one cannot fill the memory."""

from cdlcca_store.errors import InvalidError

FREELY_UNPACKED = 2**26
"""So many bytes are always allowed."""
MAX_TEXT_RATIO = 100
"""For gzip, and for the XML in a workbook. Ratings pack to a fifth or a tenth."""
MAX_CELL_RATIO = 1000
"""For the cells of Parquet and of workbooks, which store a repeated value only once."""
CELL_BYTES = 8
"""What a cell counts for, besides its text."""


def most_unpacked(packed: int, ratio: int) -> int:
    """Returns the bytes that a file of `packed` bytes may unpack to under `ratio`."""
    return max(FREELY_UNPACKED, ratio * packed)


def check_unpacking(packed: int, unpacked: int, ratio: int, advice: str) -> None:
    """Refuses a file that swells past the limit.

    Args:
        packed: The file's size in bytes.
        unpacked: The bytes that it is known to unpack to.
        ratio: The limit, as a multiple of its size.
        advice: What the owner of a sound file can do.
    """
    if unpacked > most_unpacked(packed, ratio):
        raise InvalidError(
            f"The file unpacks to over {ratio:,} times its size, which is the limit. "
            f"If it is sound, {advice}."
        )


def check_sparse_rows(size: int, rows: int, columns: int) -> None:
    """Refuses `size` bytes of text if its `rows` would swell when filled out to all the `columns`."""
    check_unpacking(size, rows * columns * CELL_BYTES, MAX_TEXT_RATIO, "read fewer columns with --attributes")
