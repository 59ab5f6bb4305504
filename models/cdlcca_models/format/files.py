"""A model on disk: a folder of `.npy` arrays and a JSON manifest. Reading one never runs code from it.

The manifest mirrors the model's dataclasses field by field, with a file's name in place of each array. So
a change to those fields is a change of format, which needs a new FORMAT and a reader for the old one.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

FORMAT = 1
MANIFEST = "manifest.json"
_WORTH_MAPPING = 16_384  # bytes; each map keeps a file open

Stored = TypeVar("Stored")


class DamagedModelError(Exception):
    """The folder does not hold the model that was written there, or not in a form that can be read."""


def write(model: object, folder: Path, notes: Mapping[str, Any]) -> None:
    """`notes`, such as settings and held-out figures, are kept for people to read."""
    checksums: dict[str, str] = {}

    def save(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            # Numbered, because domains' names need not be good or distinct file names everywhere.
            name = f"{len(checksums):03}-{path.rpartition('.')[2]}.npy"
            np.save(folder / name, np.ascontiguousarray(value), allow_pickle=False)
            checksums[name] = _checksum(folder / name)
            return name
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, dict):
            return {key: save(part, f"{path}.{key}") for key, part in value.items()}
        return value

    manifest = {"format": FORMAT, **notes, "model": save(model, "model"), "files": checksums}
    text = json.dumps({**manifest, "checksum": _seal(manifest)}, indent=1, allow_nan=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read(kind: type[Stored], folder: Path) -> Stored:
    """Maps the arrays, so that every process on a machine shares one copy."""
    manifest = read_manifest(folder)

    def load(hint: Any, value: Any) -> Any:
        if value is None:
            return None
        if get_origin(hint) is UnionType:
            return load(get_args(hint)[0], value)
        if get_origin(hint) is Annotated:
            if Path(value).name != value or _checksum(folder / value) != manifest["files"][value]:
                raise DamagedModelError(f"The model's file {value} does not match its checksum.")
            large = (folder / value).stat().st_size > _WORTH_MAPPING
            return np.asarray(np.load(folder / value, mmap_mode="r" if large else None, allow_pickle=False))
        if get_origin(hint) is dict:
            return {key: load(get_args(hint)[1], part) for key, part in value.items()}
        if isinstance(hint, type) and is_dataclass(hint):
            hints = get_type_hints(hint, include_extras=True)
            return hint(**{name: load(part, value[name]) for name, part in hints.items()})
        return hint(value)

    try:
        model: Stored = load(kind, manifest["model"])
    except OSError as error:
        raise DamagedModelError(f"A file of the model cannot be read: {error.strerror}.") from error
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedModelError(f"The model's {MANIFEST} does not describe a model.") from error
    return model


def read_manifest(folder: Path) -> dict[str, Any]:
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


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()
