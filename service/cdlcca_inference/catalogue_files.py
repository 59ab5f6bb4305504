"""Large catalogues as files that all the workers of one server map, so that they share one copy."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from cdlcca_models.recommending.catalogue import Catalogue
from cdlcca_models.recommending.columns import AttributeColumn, TextColumn

_INDEX = "index.json"
_BY_ITEM = ("listed", "hidden", "removed", "name_keys", "name_codes")
_TEXTS = ("names", "titles")
_BY_ENTRY = ("items", "keys", "numbers")


@dataclass(frozen=True)
class CatalogueFiles:
    """Holds the latest catalogue of each domain. A file that is deleted stays whole for those who map it.

    Attributes:
        root: A folder that lasts as long as the server, so that nothing in it can be of another database.
    """

    root: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lets one worker at a time read or write, so that only the first reads a catalogue in full."""
        self.root.mkdir(mode=0o700, exist_ok=True)  # a cleaner of temporary folders may have removed it
        with FileLock(self.root / "lock"):
            yield

    def read(self, domain_id: int) -> tuple[Catalogue, int] | None:
        """Returns the catalogue of the domain with that id and its revision, or None if
        none has been written.
        """
        folder = self.root / str(domain_id)
        return _mapped(folder) if (folder / _INDEX).exists() else None

    def write(self, domain_id: int, catalogue: Catalogue, revision: int) -> tuple[Catalogue, int]:
        """Replaces a domain's files with a packed `catalogue` at a `revision`, and maps them again."""
        folder, columns = self.root / str(domain_id), [catalogue.categories, *catalogue.attributes.values()]
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name in _BY_ITEM:
            np.save(folder / name, getattr(catalogue, name))
        for name in _TEXTS:
            np.save(folder / f"{name}-indptr", getattr(catalogue, name).indptr)
            np.save(folder / f"{name}-data", getattr(catalogue, name).data)
        for name in _BY_ENTRY:  # all the columns in one file, since each map keeps a file open
            np.save(folder / name, np.concatenate([getattr(column, name) for column in columns]))
        ends = [0, *accumulate(len(column.items) for column in columns)]
        index = {"revision": revision, "attributes": list(catalogue.attributes), "ends": ends}
        (folder / "draft").write_text(json.dumps(index))
        (folder / "draft").rename(folder / _INDEX)  # last, so that a worker that is killed leaves no index
        return _mapped(folder)

    def keep(self, domain_ids: Collection[int]) -> None:
        """Removes the files of every domain but those with these ids."""
        for folder in self.root.glob("[0-9]*"):
            if int(folder.name) not in domain_ids:
                shutil.rmtree(folder, ignore_errors=True)


def _mapped(folder: Path) -> tuple[Catalogue, int]:
    def load(name: str) -> Any:
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

    index, entries = json.loads((folder / _INDEX).read_text()), [load(name) for name in _BY_ENTRY]
    categories, *attributes = (
        AttributeColumn(*(array[first:stop] for array in entries)) for first, stop in pairwise(index["ends"])
    )
    fields = {name: load(name) for name in _BY_ITEM}
    fields |= {name: TextColumn(load(f"{name}-indptr"), load(f"{name}-data")) for name in _TEXTS}
    by_name = dict(zip(index["attributes"], attributes, strict=True))
    return Catalogue(**fields, categories=categories, attributes=by_name), index["revision"]
