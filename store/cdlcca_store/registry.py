"""Published models: immutable files each, and a row that says whether it is the active one."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, update

from cdlcca_store import times
from cdlcca_store.database import Database, schema
from cdlcca_store.database.base import BusyError, give_way
from cdlcca_store.domain import Domain
from cdlcca_store.domains import read_domains
from cdlcca_store.errors import ConflictError, InvalidError, NotFoundError, UnavailableError, quoted
from cdlcca_store.model_files import Writer, open_model_files
from cdlcca_store.refresh_state import RefreshState, read_state
from cdlcca_store.refreshes import Refreshes
from cdlcca_store.revision import announce
from cdlcca_store.settings import Settings

KEPT_VERSIONS = 5
FILES_LOCK = "model-files"
"""Held while models' files are written or removed, and shared by a backup."""

_MODEL_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
_models, _drafts = schema.models, schema.model_drafts


@dataclass(frozen=True)
class ModelRecord:
    """What the registry knows of one published model."""

    name: str
    target: str
    sources: list[str]
    metrics: dict[str, Any]
    created: datetime
    active: bool
    pinned: bool
    activation: int
    """Rises each time that a model is made active; 0 for a model that never was."""
    damage: str | None
    """Why the model could not be loaded, the last time that was tried."""
    trained: RefreshState | None = None
    """The moment that it was trained on. None for a model of the first format, which cannot be refreshed."""
    state: RefreshState | None = None
    """How far refreshes have brought it since. It is `trained` if they have not."""


class Registry:
    """Publishes, activates and prunes models. Rows are in `database`, and files where `settings` says."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self.files = open_model_files(settings)
        self.refreshes = Refreshes(database, self.files)

    def publish(
        self,
        name: str,
        target: Domain,
        sources: Sequence[Domain],
        metrics: Mapping[str, Any],
        write: Writer,
        state: RefreshState | None = None,
    ) -> ModelRecord:
        """Keeps the files that `write` puts in a folder as a new model, which is not yet active.

        Args:
            name: The model's name.
            target: The domain that it predicts.
            sources: The domains that it was given to learn from.
            metrics: Its report.
            write: Puts its files in a folder.
            state: The moment that it was trained on, from which refreshes go on. With None it gets none.
        """
        check_model_name(name)
        with self._database.hold(FILES_LOCK):
            with suppress(UnavailableError):  # old files that cannot be removed must not stop a new model
                self._clear_drafts()
            with self._database.write("models") as connection:
                if _records(connection, _models.c.name == name):
                    raise ConflictError(f"There is already a model {name}.")
                self._add_drafts(connection, [name])
            self.files.add(name, write)
            with self._database.write("models") as connection:
                if target.id in {domain.id for domain in read_domains(connection).values()}:
                    row = {
                        "sources": [source.name for source in sources],
                        "metrics": dict(metrics),
                        "trained": state and asdict(state),
                    }
                    connection.execute(
                        insert(_models).values(name=name, target_id=target.id, created=times.now(), **row)
                    )
                    connection.execute(delete(_drafts).where(_drafts.c.name == name))
                    return _get(connection, name)
            self._clear_drafts()
        raise ConflictError(f"The domain {target.name} was deleted while its model was trained.")

    def activate(self, name: str, *, pin: bool = False, if_active: str | None = None) -> ModelRecord:
        """Makes a model active as an operator's choice, which also replaces a pinned model.

        Args:
            name: The model to make active.
            pin: Whether to keep training from replacing it.
            if_active: The model that must be its target's active one until now, or "" if none may be.

        Returns:
            The model's new record.

        Raises:
            ConflictError: `if_active` does not hold, and nothing was changed.
        """
        with self._database.write("models") as connection:
            target = _get(connection, name).target
            same_target = schema.domains.c.name == target
            active = next((each.name for each in _records(connection, _models.c.active & same_target)), "")
            if if_active not in (None, active):
                raise ConflictError(
                    f"The active model of {target} is now {active or 'none'}, so nothing was changed."
                )
            _switch(connection, name, pin)
            record = _get(connection, name)
        with suppress(UnavailableError):  # the switch is made, and the next refresh reports what is left
            self.clear_revisions()
        return record

    def promote(self, name: str) -> bool:
        """Activates the new model `name` unless its target's is pinned. Returns whether it did."""
        with self._database.write("models") as connection:
            same_target = schema.domains.c.name == _get(connection, name).target
            if _records(connection, _models.c.pinned & same_target):
                return False
            _switch(connection, name, pin=False)
            return True

    def note_damage(self, name: str, damage: str | None) -> None:
        """Records why the model `name` cannot be loaded, or clears that if `damage` is None.

        It does nothing if the database takes no writes.
        """
        with suppress(UnavailableError), self._database.write("models") as connection:
            connection.execute(update(_models).where(_models.c.name == name).values(damage=damage))

    def get(self, name: str) -> ModelRecord:
        """Returns the record of the model `name`, or raises `NotFoundError`."""
        with self._database.read() as connection:
            return _get(connection, name)

    def all(self) -> list[ModelRecord]:
        """Returns the record of every model, newest first."""
        with self._database.read() as connection:
            return _records(connection, true())

    def active(self) -> dict[str, ModelRecord]:
        """Returns the record of each active model, by the name of its target."""
        with self._database.read() as connection:
            return {record.target: record for record in _records(connection, _models.c.active)}

    def in_use(self) -> list[ModelRecord]:
        """Returns the active models, any that stands in for a damaged one, and the controls
        of experiments.
        """
        with self._database.read() as connection:
            records = _records(connection, true())
            named = set(connection.scalars(select(schema.experiments.c.control)))
        standing = {each.target: each.name for each in reversed(succession(records)) if not each.damage}
        return [each for each in records if each.active or each.name in {*named, *standing.values()}]

    def keep_copies(self, records: Sequence[ModelRecord]) -> None:
        """Removes this machine's copies from an object store, but for those that good `records` need."""
        good = [record for record in records if not record.damage]
        parts = (name for record in good if record.state for name in record.state.parts.values())
        self.files.keep_copies({*parts, *(record.name for record in good)})

    def clear_revisions(self) -> None:
        """Removes old revisions, and all that refreshes have kept for models that are no longer in use.

        While a refresh runs it does nothing, since that ends by doing the same.

        Raises:
            UnavailableError: Some files could not be removed. The next call tries them again.
        """
        if self.refreshes.has_leftovers([record.name for record in self.in_use()]):
            with suppress(BusyError), self.refreshes.lock(give_way):
                self.refreshes.clear([record.name for record in self.in_use()])

    def folder(self, name: str) -> Path:
        """Returns the model's files on this machine, fetched first if they are in an object store."""
        # The copy of a model that failed to load is not trusted, since its files may have been put back.
        query = f"SELECT 1 FROM models WHERE damage IS NOT NULL AND name = {self._database.placeholder}"
        return self.files.local(check_model_name(name), afresh=bool(self._database.fetch(query, [name])))

    def prune(self, keep: int = KEPT_VERSIONS) -> list[str]:
        """Removes old models, but not a target's last two good active ones, nor an experiment's control.

        Args:
            keep: How many of each target's newest models stay.

        Returns:
            The names of those whose files are now gone, with any that an earlier call could not remove.

        Raises:
            UnavailableError: Some files could not be removed. The next call tries them again.
        """
        with self._database.hold(FILES_LOCK):
            with self._database.write("models") as connection:
                records, doomed = _records(connection, true()), []
                controls = set(connection.scalars(select(schema.experiments.c.control)))
                for target in dict.fromkeys(record.target for record in records):
                    versions = [record for record in records if record.target == target]
                    spared = [record for record in succession(versions) if not record.damage][:2]
                    spared += [record for record in versions if record.name in controls]
                    doomed += [old.name for old in versions[keep:] if not old.active and old not in spared]
                connection.execute(delete(_models).where(_models.c.name.in_(doomed)))
                self._add_drafts(connection, doomed)
            removed = list(dict.fromkeys(doomed + self._clear_drafts()))
        self.clear_revisions()
        return removed

    def discard_files(self, names: Sequence[str]) -> None:
        """Removes the files of models whose rows are gone. If that fails, `prune` tries again."""
        with self._database.hold(FILES_LOCK):
            with self._database.write("models") as connection:
                self._add_drafts(connection, names)
            self._clear_drafts()
        self.clear_revisions()

    def _add_drafts(self, connection: Connection, names: Sequence[str]) -> None:
        rows = [(name,) for name in names]
        self._database.insert(connection, "model_drafts (name)", rows, "ON CONFLICT DO NOTHING")

    def _clear_drafts(self) -> list[str]:
        """Under the files' lock, a draft is always the remains of work that is over."""
        names, failures = [name for (name,) in self._database.fetch("SELECT name FROM model_drafts")], {}
        for name in names:
            try:
                self.files.remove(check_model_name(name))
            except UnavailableError as error:
                failures[name] = error
                continue
            with self._database.write("models") as connection:
                connection.execute(delete(_drafts).where(_drafts.c.name == name))
        if failures:
            raise UnavailableError(
                f"The files of {', '.join(failures)} are still there, and the next prune will try again. "
                f"{next(iter(failures.values()))}"
            )
        return names


def succession(records: Sequence[ModelRecord]) -> list[ModelRecord]:
    """Returns the `records` that are or were active, latest first, which is the order to fall back in."""
    return sorted((each for each in records if each.activation), key=lambda each: -each.activation)


def check_model_name(name: str) -> str:
    """Returns `name` if it can name a model and its folder, and otherwise raises `InvalidError`."""
    if not _MODEL_NAME.fullmatch(name):
        raise InvalidError(f"{quoted(name)} cannot name a model.")
    return name


def _records(connection: Connection, condition: ColumnElement[bool]) -> list[ModelRecord]:
    query = select(_models, schema.domains.c.name.label("target"), schema.refreshes.c.state).where(condition)
    query = query.select_from(_models.join(schema.domains).outerjoin(schema.refreshes))
    return [
        ModelRecord(
            row.name,
            row.target,
            row.sources,
            row.metrics,
            times.to_datetime(row.created),
            row.active,
            row.pinned,
            row.activation,
            row.damage,
            row.trained and read_state(row.trained),
            row.trained and read_state(row.state or row.trained),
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
    latest = connection.execute(select(func.max(_models.c.activation))).scalar_one()
    connection.execute(
        update(_models).where(_models.c.target_id == target_id).values(active=False, pinned=False)
    )
    connection.execute(update(_models).where(chosen).values(active=True, pinned=pin, activation=latest + 1))
    announce(connection, "models")
