"""A window as it is kept between refreshes: one file, in which keyed hashes stand for the users."""

import io
import secrets
from collections.abc import Iterable
from hashlib import blake2b
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from cdlcca_models.trends import Window
from cdlcca_store import Store


def new_salt() -> str:
    """Returns a random key for `raters_of`."""
    return secrets.token_hex(16)


def raters_of(digests: Iterable[str], salt: str) -> NDArray[np.uint64]:
    """Returns the numbers that stand for users in a window, from their `user_digest`s and
    the window's `salt`.

    The store keeps only the digest of a deleted user, so that is what must find their ratings here.
    """
    hashes = (blake2b((salt + digest).encode(), digest_size=8).digest() for digest in digests)
    return np.frombuffer(b"".join(hashes), "<u8")


def pack(window: Window) -> bytes:
    """Returns the `window` as an archive of arrays, each with a checksum."""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **window.arrays())
    return file.getvalue()


def unpack(packed: bytes) -> Window:
    """Returns the window that was `packed`. Raises `ValueError` unless it is whole."""
    try:
        with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
            return Window.from_arrays(arrays)
    except (BadZipFile, EOFError, NotImplementedError, OSError) as error:
        raise ValueError("The window's file is damaged.") from error


def keep(store: Store, window: Window) -> str:
    """Writes a `window` among the `store`'s model files, and returns the name of its folder."""
    name = store.registry.refreshes.new_folder("window")
    store.registry.files.put(name, pack(window))
    return name


def same(first: Window, second: Window) -> bool:
    """Returns whether two windows hold the same ratings of the same raters."""
    if not np.array_equal(first.raters, second.raters):
        return False
    ours, theirs = first.arrays(), second.arrays()
    # As bytes, so that NaN equals itself.
    return not len(first.raters) or all(ours[name].tobytes() == theirs[name].tobytes() for name in ours)
