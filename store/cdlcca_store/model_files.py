"""Where models' files are kept: in a folder, which workers map, or in an object store, which they copy."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from cdlcca_store.errors import InvalidError, UnavailableError
from cdlcca_store.settings import Settings

WHERE_MODELS_ARE = (
    "Models stay in the home that trained or restored them: "
    "set CDLCCA_HOME to it, or give every process the same CDLCCA_MODELS_URL."
)

_ONLY_FILE = "data"
_SYNCS_AT_ONCE = 16  # They then share the waits for the disk.

Writer = Callable[[Path], None]
"""Puts a model's files in the empty folder that it is given."""


def open_model_files(settings: Settings) -> "ModelFolder | ModelBucket":
    """Returns the folder or the object store in which `settings` says that models are kept."""
    url = settings.models_url
    if url is None:
        return ModelFolder(settings.home / "models", settings.private_home)
    if "://" in (path := url.removeprefix("file://")):
        return ModelBucket(url, settings)
    return ModelFolder(Path(path).expanduser().absolute())


class ModelFolder:
    """Keeps each model's files in a folder of its own under `root`. It calls `prepare` before it writes."""

    def __init__(self, root: Path, prepare: Callable[[], object] = lambda: None) -> None:
        self.root, self._prepare = root, prepare

    def add(self, name: str, write: Writer) -> None:
        """Has `write` fill the folder of the model `name`, which appears whole and on disk or not at all."""
        with tempfile.TemporaryDirectory(prefix=f".{name}.", dir=self.made()) as aside:
            draft = Path(aside, "new")
            draft.mkdir()
            write(draft)
            with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
                list(pool.map(_sync, [*draft.rglob("*"), draft]))
            with suppress(FileNotFoundError):  # a restore may find the model there already
                (self.root / name).rename(Path(aside, "old"))
            draft.rename(self.root / name)
        _sync(self.root)

    def put(self, name: str, data: bytes) -> None:
        """Keeps `data`, which can be made again, as the only file of a new folder `name`.

        It is not synced, so a file that is soon replaced may never wear the disk.
        """
        (folder := self.made() / name).mkdir()
        (folder / _ONLY_FILE).write_bytes(data)

    def get(self, name: str) -> bytes:
        """Returns what `put` kept under that `name`. It raises `FileNotFoundError` if there is nothing."""
        return (self.root / name / _ONLY_FILE).read_bytes()

    def made(self) -> Path:
        """Returns the root folder, after creating it if it is missing."""
        self._prepare()
        self.root.mkdir(parents=True, exist_ok=True)
        return self.root

    def local(self, name: str, *, afresh: bool = False) -> Path:
        """Returns the folder of the model `name`. It is read in place, so `afresh` changes nothing."""
        return self.root / name

    def remove(self, name: str) -> None:
        """Removes the folder of the model `name`, and anything that a killed writer of it left behind."""
        self.remove_drafts(name)
        shutil.rmtree(folder := self.root / name, ignore_errors=True)
        if folder.exists():
            raise UnavailableError(f"The folder {folder} cannot be removed: check its permissions.")

    def remove_drafts(self, name: str) -> None:
        """Removes only what a killed writer of the model `name` left behind."""
        for path in self.root.glob(f".{name}.*"):
            shutil.rmtree(path, ignore_errors=True)

    def keep_copies(self, names: Collection[str]) -> None:
        """Does nothing, because a folder is read in place and so has no copies."""


class ModelBucket:
    """Keeps models' files at an fsspec `url`. A machine's workers share one copy of each, in the home."""

    def __init__(self, url: str, settings: Settings) -> None:
        self._url = url.rstrip("/")
        self._copies = ModelFolder(settings.home / "model-copies", settings.private_home)

    def add(self, name: str, write: Writer) -> None:
        """Has `write` fill a temporary folder, and uploads its files as the model `name`."""
        # Beside the copies, so that `remove` finds what a killed writer left.
        with tempfile.TemporaryDirectory(prefix=f".{name}.", dir=self._copies.made()) as draft:
            write(Path(draft))
            with self._remote(name) as (remote, path):
                for part in Path(draft).iterdir():  # a recursive put would create a misspelt bucket
                    remote.put_file(str(part), f"{path}/{part.name}")

    def put(self, name: str, data: bytes) -> None:
        """Uploads `data` as the only file under `name`, and keeps no copy on this machine."""
        with self._remote(name) as (remote, path):
            remote.pipe_file(f"{path}/{_ONLY_FILE}", data)

    def get(self, name: str) -> bytes:
        """Downloads what `put` kept under `name`, or raises `FileNotFoundError`. It keeps no copy."""
        with self._remote(name) as (remote, path), suppress(FileNotFoundError):
            return bytes(remote.cat_file(f"{path}/{_ONLY_FILE}"))
        raise FileNotFoundError(name)

    def local(self, name: str, *, afresh: bool = False) -> Path:
        """Returns this machine's copy of the model `name`, downloaded if there is none or if `afresh`."""

        def download(draft: Path) -> None:
            with self._remote(name) as (remote, path), suppress(FileNotFoundError):
                remote.get(f"{path}/", f"{draft}/", recursive=True)  # loading names what is missing

        folder = self._copies.local(name)
        with FileLock(self._copies.made() / ".lock"):  # one worker downloads, and the others find its copy
            if afresh or not any(folder.glob("*")):
                self._copies.remove_drafts(name)
                self._copies.add(name, download)
        return folder

    def remove(self, name: str) -> None:
        """Removes the model `name` from the object store and from this machine."""
        self._copies.remove(name)
        with self._remote(name) as (remote, path), suppress(FileNotFoundError):
            remote.rm(path, recursive=True)
            if remote.find(path):  # S3 answers a bulk deletion with a success even if it denies every part
                raise PermissionError(f"it did not allow {path} to be deleted")

    def keep_copies(self, names: Collection[str]) -> None:
        """Removes this machine's copies of all models but those in `names`."""
        for copy in self._copies.root.glob("[!.]*"):
            if copy.name not in names:
                with suppress(UnavailableError):  # another worker may be downloading or removing it
                    self._copies.remove(copy.name)

    @contextmanager
    def _remote(self, name: str) -> Iterator[tuple[Any, str]]:
        try:
            import fsspec

            remote, path = fsspec.url_to_fs(f"{self._url}/{name}", use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InvalidError(
                f"CDLCCA_MODELS_URL cannot be used: {error}. For s3:// URLs, install cdlcca[s3]."
            ) from None
        try:
            yield remote, path
        except Exception as error:  # each fsspec backend has exceptions of its own
            raise UnavailableError(f"The models' object store is not available: {error}.") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
