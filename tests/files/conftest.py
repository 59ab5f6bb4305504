import pytest

from cdlcca_store import InvalidError
from cdlcca_store.files import text
from cdlcca_store.files.opening import ReadOptions
from cdlcca_store.files.ratings import read_ratings
from cdlcca_store.scale import as_written
from cdlcca_store.times import UNDATED, to_datetime


@pytest.fixture
def put(tmp_path):
    """Saves text or bytes as a file, and returns its path."""

    def put(content, name="ratings.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return put


@pytest.fixture
def read(put):
    """Reads a file's content into rows of user, item, rating and time."""

    def read(content, scale="auto", **options):
        table = read_ratings([put(content)], scale, ReadOptions(**options)).table
        entries = table.entries
        return list(
            zip(
                table.users.take(entries.users).to_pylist(),
                table.items.take(entries.items).to_pylist(),
                map(as_written, entries.values),
                [None if time == UNDATED else to_datetime(time) for time in entries.times.tolist()],
                strict=True,
            )
        )

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, scale="auto", **options):
        with pytest.raises(InvalidError) as caught:
            read(content, scale, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def small_blocks(monkeypatch):
    """Puts the seams between blocks within reach of a small file."""
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 256)
    monkeypatch.setattr(text, "LARGEST_BLOCK", 256)
