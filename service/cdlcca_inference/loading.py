"""Loads models from the registry. One that is damaged is never used, and the registry is told why."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cdlcca_models import DamagedModelError, Model
from cdlcca_store import ConflictError, ModelRecord, Store, UnavailableError
from cdlcca_store.model_files import WHERE_MODELS_ARE


class LoadedModel:
    """A model whose checksums held when its files were mapped."""

    def __init__(self, store: Store, record: ModelRecord) -> None:
        self.record = record
        try:
            self._folder = store.registry.folder(record.name)
            if not self._folder.parent.exists():  # a wrong setting here, which is no fault of the model's
                raise ConflictError(
                    f"The model {record.name} is not in {self._folder.parent}. {WHERE_MODELS_ARE}"
                )
            self._stamps = set(_stamps(self._folder))
            self.model = Model.load(self._folder)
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

    def intact(self) -> bool:
        """False once a file has been written to. One that was deleted stays whole while it is mapped."""
        return self._stamps.issuperset(_stamps(self._folder))


def activate(store: Store, name: str, *, pin: bool) -> ModelRecord:
    """Refuses a damaged model, so that the active one stays."""
    LoadedModel(store, store.registry.get(name))
    return store.registry.activate(name, pin=pin)


def _stamps(folder: Path) -> Iterator[tuple[Path, int, int]]:
    with suppress(OSError):
        for path in folder.iterdir():
            facts = path.stat()
            yield path, facts.st_size, facts.st_mtime_ns
