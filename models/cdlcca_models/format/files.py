"""A tree of values on disk: a folder of `.npy` arrays and a JSON manifest. Reading one never runs code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from cdlcca_models.kernels.threads import over_items

FORMAT = 3
MANIFEST = "manifest.json"
_WORTH_MAPPING = 16_384  # bytes; each map keeps a file open


class DamagedModelError(Exception):
    """The folder does not hold the model that was written there, or not in a form that can be read."""


def write_tree(tree: Mapping[str, Any], folder: Path, notes: Mapping[str, Any]) -> None:
    """Writes a `tree` of JSON's values and arrays into a `folder`, with `notes` beside it in the manifest."""
    arrays: dict[Path, NDArray[Any]] = {}

    def save(value: Any, key: str) -> Any:
        if isinstance(value, np.ndarray):
            # Numbered, because keys need not be distinct.
            name = f"{len(arrays):03}-{key}.npy"
            arrays[folder / name] = value
            return name
        if isinstance(value, Mapping):
            return {
                inner: save(part, inner if inner.isidentifier() else key) for inner, part in value.items()
            }
        return [save(part, key) for part in value] if isinstance(value, list) else value

    def write(path: Path) -> tuple[str, str]:
        _write_array(np.ascontiguousarray(arrays[path]), path)
        return path.name, _checksum(path)

    manifest = {"format": FORMAT, **notes, "model": save(tree, "model")}
    manifest["files"] = dict(over_items(write, list(arrays)))
    text = json.dumps({**manifest, "checksum": _seal(manifest)}, indent=1, allow_nan=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_tree(folder: Path) -> tuple[int, dict[str, Any]]:
    """Returns the format's version and the tree in a `folder`.

    Arrays are mapped, so that processes share a copy.
    """
    manifest = read_manifest(folder)

    def load(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: load(part) for key, part in value.items()}
        if isinstance(value, list):
            return [load(part) for part in value]
        if not isinstance(value, str) or value not in manifest["files"]:
            return value
        if Path(value).name != value or _checksum(folder / value) != manifest["files"][value]:
            raise DamagedModelError(f"The model's file {value} does not match its checksum.")
        large = (folder / value).stat().st_size > _WORTH_MAPPING
        return np.asarray(np.load(folder / value, mmap_mode="r" if large else None, allow_pickle=False))

    return manifest["format"], load(manifest["model"])


def read_manifest(folder: Path) -> dict[str, Any]:
    """Returns the manifest in a `folder`, with its notes. Raises `DamagedModelError` unless it is whole."""
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise DamagedModelError("The model was written by a newer release of cdlcca: upgrade this one.")
        if manifest.pop("checksum") != _seal(manifest):
            raise DamagedModelError(f"The model's {MANIFEST} does not match its checksum.")
    except OSError as error:
        raise DamagedModelError(f"The model's {MANIFEST} cannot be read: {error.strerror}.") from error
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedModelError(f"The model's {MANIFEST} is not a manifest.") from error
    return manifest


def contents_checksum(folder: Path) -> str:
    """Returns one checksum of all that `write_tree` put in a `folder`, since the manifest
    holds the others.
    """
    return _checksum(folder / MANIFEST)


def _write_array(array: NDArray[Any], path: Path) -> None:
    """`np.save` writes the same bytes, but when the disk fills its error does not say so."""
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
        file.write(array.data)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()
