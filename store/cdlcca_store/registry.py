"""Published models: an immutable folder each, and a row that says whether it is the active one."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, true, update

from cdlcca_store import times
from cdlcca_store.database import Database, schema
from cdlcca_store.domains import Domain, read_domains
from cdlcca_store.errors import ConflictError, InvalidError, NotFoundError, quoted
from cdlcca_store.revision import announce
from cdlcca_store.settings import Settings

KEPT_VERSIONS = 5

_MODEL_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
_models = schema.models


@dataclass(frozen=True)
class ModelRecord:
    name: str
    target: str
    sources: list[str]
    metrics: dict[str, Any]
    created: datetime
    active: bool
    pinned: bool


class Registry:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        url = settings.models_url
        self._root = Path(url.removeprefix("file://")).absolute() if url else settings.home / "models"

    def publish(
        self,
        name: str,
        target: Domain,
        sources: Sequence[Domain],
        metrics: Mapping[str, Any],
        write: Callable[[Path], None],
    ) -> ModelRecord:
        """Keeps the files that `write` puts in a folder as a new model, which is not yet active."""
        folder = self.folder(name)
        if folder.exists():
            raise ConflictError(f"There is already a model {name}.")
        self._write_folder(folder, write)
        with self._database.write("models") as connection:
            if target.id not in {domain.id for domain in read_domains(connection).values()}:
                shutil.rmtree(folder)
                raise ConflictError(f"The domain {target.name} was deleted while its model was trained.")
            row = {"sources": [source.name for source in sources], "metrics": dict(metrics)}
            connection.execute(
                insert(_models).values(
                    name=name, target_id=target.id, created=times.now(), active=False, pinned=False, **row
                )
            )
            return _get(connection, name)

    def activate(self, name: str, *, pin: bool = False) -> ModelRecord:
        """An operator's choice, which also replaces a pinned model."""
        with self._database.write("models") as connection:
            _get(connection, name)
            _switch(connection, name, pin)
            return _get(connection, name)

    def promote(self, name: str) -> bool:
        """Training's activation. Returns False, and changes nothing, if the target's model is pinned."""
        with self._database.write("models") as connection:
            if _records(
                connection, _models.c.pinned & (schema.domains.c.name == _get(connection, name).target)
            ):
                return False
            _switch(connection, name, pin=False)
            return True

    def get(self, name: str) -> ModelRecord:
        with self._database.read() as connection:
            return _get(connection, name)

    def all(self) -> list[ModelRecord]:
        """Newest first."""
        with self._database.read() as connection:
            return _records(connection, true())

    def active(self) -> dict[str, ModelRecord]:
        """By the name of the target."""
        with self._database.read() as connection:
            return {record.target: record for record in _records(connection, _models.c.active)}

    def folder(self, name: str) -> Path:
        if not _MODEL_NAME.fullmatch(name):
            raise InvalidError(f"{quoted(name)} cannot name a model.")
        return self._root / name

    def prune(self, keep: int = KEPT_VERSIONS) -> list[str]:
        """Removes all but each target's newest models and its active one, and returns their names."""
        with self._database.write("models") as connection:
            records = _records(connection, true())
            doomed = [
                record.name
                for target in {record.target for record in records}
                for record in [record for record in records if record.target == target][keep:]
                if not record.active
            ]
            connection.execute(delete(_models).where(_models.c.name.in_(doomed)))
        self.discard_files(doomed)
        return doomed

    def discard_files(self, names: Sequence[str]) -> None:
        """For models whose rows are gone."""
        for name in names:
            shutil.rmtree(self.folder(name), ignore_errors=True)

    def _write_folder(self, folder: Path, write: Callable[[Path], None]) -> None:
        if not self._settings.models_url:
            self._settings.private_home()
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=self._root) as aside:
            draft = Path(aside, folder.name)
            draft.mkdir()
            write(draft)
            for path in [*draft.rglob("*"), draft]:
                _sync(path)
            draft.rename(folder)
        _sync(self._root)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _records(connection: Connection, condition: ColumnElement[bool]) -> list[ModelRecord]:
    query = select(_models, schema.domains.c.name.label("target")).join(schema.domains).where(condition)
    return [
        ModelRecord(
            row.name,
            row.target,
            row.sources,
            row.metrics,
            times.to_datetime(row.created),
            row.active,
            row.pinned,
        )
        for row in connection.execute(query.order_by(_models.c.created.desc(), _models.c.name))
    ]


def _get(connection: Connection, name: str) -> ModelRecord:
    if not (_MODEL_NAME.fullmatch(name) and (found := _records(connection, _models.c.name == name))):
        raise NotFoundError(f"There is no model {quoted(name)}.")
    return found[0]


def _switch(connection: Connection, name: str, pin: bool) -> None:
    chosen = _models.c.name == name
    target_id = connection.scalar(select(_models.c.target_id).where(chosen))
    connection.execute(
        update(_models).where(_models.c.target_id == target_id).values(active=False, pinned=False)
    )
    connection.execute(update(_models).where(chosen).values(active=True, pinned=pin))
    announce(connection, "models")
