"""Loads models from the registry. One that is damaged is never used, and the registry is told why."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Self

from cdlcca_models import DamagedModelError, Model
from cdlcca_models.format.layout import read_live, read_text
from cdlcca_store import ConflictError, ModelRecord, Store, UnavailableError
from cdlcca_store.model_files import WHERE_MODELS_ARE
from cdlcca_store.refresh_state import RefreshState

# What reads each part of a revision. A refresh that replaces one part replaces those after it too.
_PARTS = {"text": read_text, "live": read_live}


class LoadedModel:
    """A model at one revision, whose checksums held when its files were mapped.

    Args:
        store: Whose registry it is in.
        record: What the registry says of it.

    Attributes:
        model: The model at that revision.
        state: The refresh that made the revision, or the training. None for a model of the first format.
        trouble: Why it is at an earlier revision than the registry's, or None if it is not.
    """

    def __init__(self, store: Store, record: ModelRecord) -> None:
        self._store, self.record, self.state = store, record, record.trained
        self.trouble: str | None = None
        try:
            folder = store.registry.folder(record.name)
            if not folder.parent.exists():  # a wrong setting here, which is no fault of the model's
                raise ConflictError(f"The model {record.name} is not in {folder.parent}. {WHERE_MODELS_ARE}")
            self._stamps = {folder: set(_stamps(folder))}
            self.model = Model.load(folder)
            if self.model.name != record.name:
                raise DamagedModelError(f"Its folder holds another model, {self.model.name}.")
        except (DamagedModelError, OSError, UnavailableError) as error:
            damage = str(error).rstrip(".") + "."
            if damage != record.damage:
                store.registry.note_damage(record.name, damage)
            raise ConflictError(
                f"The model {record.name} cannot be loaded: {damage} Activate another model, or retrain."
            ) from error
        if record.damage:
            store.registry.note_damage(record.name, None)
        # Each layer is a folder, with the model that it gives on top of the layers before it.
        self._layers = [(folder, self.model)]
        self._follow(record)

    def revised(self, record: ModelRecord) -> Self:
        """Returns the same model at the revision of a later `record`.

        It reads only the parts that have changed.
        """
        if record.state is None or (
            self.state and self.state.parts == record.state.parts and not self.trouble
        ):
            return self
        later = copy(self)
        later._follow(record)
        return later

    def intact(self) -> bool:
        """Returns whether no file has been written to. One that was deleted stays whole while mapped."""
        return all(stamps.issuperset(_stamps(folder)) for folder, stamps in self._stamps.items())

    def _follow(self, record: ModelRecord) -> None:
        """A revision that cannot be loaded changes nothing but `trouble`, since older trends beat none."""
        while state := record.state:
            try:
                return self._load_parts(state)
            except (DamagedModelError, OSError, UnavailableError) as error:
                latest = next(
                    (each for each in self._store.registry.all() if each.name == record.name), record
                )
                if latest.state and latest.state.parts != state.parts:  # a refresh has just replaced it
                    record = latest
                    continue
                self.trouble = f"Revision {state.revision} of {record.name} cannot be loaded. {error}"
                if not (state.damaged or isinstance(error, UnavailableError)):
                    self._store.registry.refreshes.note_damage(record.name, state.revision)
                return None
        return None

    def _load_parts(self, state: RefreshState) -> None:
        layers, stamps = self._layers[:1], dict(self._stamps)
        for kind, read in _PARTS.items():
            if kind not in state.parts:
                continue
            held = [layer for layer in self._layers if layer[0].name == state.parts[kind]]
            if not held:
                folder = self._store.registry.files.local(state.parts[kind])
                stamps[folder] = set(_stamps(folder))
                held = [(folder, read(layers[-1][1], folder))]
            layers += held
        self._layers, self._stamps = layers, {folder: stamps[folder] for folder, _ in layers}
        self.model, self.state, self.trouble = layers[-1][1], state, None


def activate(store: Store, name: str, *, pin: bool, if_active: str | None = None) -> ModelRecord:
    """Activates the model `name` in `store`, pinned if `pin`, and returns its record.

    The model is loaded first, so a damaged one is refused and the active one stays. `if_active` is as in
    `Registry.activate`.
    """
    LoadedModel(store, store.registry.get(name))
    return store.registry.activate(name, pin=pin, if_active=if_active)


def _stamps(folder: Path) -> Iterator[tuple[Path, int, int]]:
    with suppress(OSError):
        for path in folder.iterdir():
            facts = path.stat()
            yield path, facts.st_size, facts.st_mtime_ns
