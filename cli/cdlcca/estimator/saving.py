"""A fitted estimator on disk: a model's folder, whose manifest also holds the items' ids."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from cdlcca.estimator.ids import Vocabulary
from cdlcca.estimator.learning import Learnt
from cdlcca_models import DamagedModelError, Model
from cdlcca_models.format import files
from cdlcca_models.format.layout import write_model
from cdlcca_models.settings import FitSettings
from cdlcca_models.trends import Window
from cdlcca_store import InvalidError, Scale
from cdlcca_trainer.fitting.fit import Fitted
from cdlcca_trainer.refreshing import windows

_IDS = "catalogues"  # their key in the manifest
_WINDOW = "window.npz"


def save(learnt: Learnt, folder: Path) -> None:
    """Writes what was `learnt` to a `folder`. A failure leaves any earlier estimator there whole."""
    folder, fitted = folder.resolve(), learnt.fitted
    if folder.exists() and not _is_replaceable(folder):
        raise FileExistsError(f"{folder} holds something other than a saved estimator. Choose another path.")
    vocabularies = {domain: asdict(vocabulary) for domain, vocabulary in learnt.vocabularies.items()}
    notes = fitted.notes(learnt.settings) | {_IDS: vocabularies, "window": fitted.window is not None}
    if folder.exists() and not any(folder.iterdir()):  # it may be the working directory, or a mount
        _write(fitted, folder, notes)
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".saving-", dir=folder.parent) as aside:
        new, old = Path(aside, "new"), Path(aside, "old")
        new.mkdir()
        _write(fitted, new, notes)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def load(folder: Path) -> Learnt:
    """Returns the fit that `save` wrote to a `folder`."""
    if not (folder / files.MANIFEST).is_file():
        raise FileNotFoundError(f"There is no saved estimator in {folder}.")
    notes = files.read_manifest(folder)
    if _IDS not in notes:
        raise InvalidError(f"{folder} is a model of the service, whose items' ids are in its database.")
    vocabularies = {
        domain: Vocabulary(**each | {"scale": each["scale"] and Scale(**each["scale"])})
        for domain, each in notes[_IDS].items()
    }
    correlations = {domain: np.array(found, np.float32) for domain, found in notes["correlations"].items()}
    fitted = Fitted(
        Model.load(folder),
        notes["held_out"],
        correlations,
        window=_window(folder) if notes.get("window") else None,
    )
    return Learnt(fitted, FitSettings.of(notes["settings"]), vocabularies)


def _write(fitted: Fitted, folder: Path, notes: dict[str, Any]) -> None:
    if fitted.window:
        (folder / _WINDOW).write_bytes(windows.pack(fitted.window))
    write_model(fitted.model, folder, notes)


def _window(folder: Path) -> Window:
    try:
        return windows.unpack((folder / _WINDOW).read_bytes())
    except (OSError, ValueError) as error:
        raise DamagedModelError(f"The model's file {_WINDOW} is missing or damaged.") from error


def _is_replaceable(folder: Path) -> bool:
    """It is empty, or holds a saved estimator and nothing else."""
    if not folder.is_dir():
        return False
    if not (present := {path.name for path in folder.iterdir()}):
        return True
    try:
        notes = files.read_manifest(folder)
    except DamagedModelError:
        return False
    return _IDS in notes and present <= {files.MANIFEST, _WINDOW, *notes["files"]}
