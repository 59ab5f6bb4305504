"""What refreshes keep: a row for each model that is in use, which points to immutable folders.

A folder's name is recorded before the folder is written, and one that no row points to is removed. So a
refresh counts from the one transaction that moves its row, and a killed one leaves nothing for good.
"""

import secrets
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace

from sqlalchemy import Connection, delete, insert, select, update

from cdlcca_store import times
from cdlcca_store.database import Database, schema
from cdlcca_store.errors import ConflictError, UnavailableError
from cdlcca_store.model_files import ModelBucket, ModelFolder
from cdlcca_store.refresh_state import RefreshState, read_state
from cdlcca_store.revision import announce

_models, _refreshes, _folders = schema.models, schema.refreshes, schema.refresh_folders


class Refreshes:
    """Whoever calls a method that writes or removes a folder must hold the `lock`.

    Args:
        database: Where the rows are.
        files: Where the folders are, beside the models'.
    """

    def __init__(self, database: Database, files: ModelFolder | ModelBucket) -> None:
        self._database, self._files = database, files

    def lock(self, on_wait: Callable[[], None] | None = None) -> AbstractContextManager[None]:
        """Keeps other refreshes out, and calls `on_wait` if it must wait. Trainings and backups go on."""
        return self._database.hold("refresh", on_wait=on_wait)

    def new_folder(self, kind: str) -> str:
        """Returns a name that starts with `kind`, for a folder that `clear` will remove
        unless a row points to it.
        """
        name = f"{kind}_{secrets.token_hex(8)}"  # a model's name always has a hyphen
        with self._database.write() as connection:
            connection.execute(insert(_folders).values(name=name))
        return name

    def next_revision(self, model: str) -> int:
        """Returns a number that the `model` has never answered with, even before a rollback or a restore."""
        with self._database.read() as connection:
            return 1 + (connection.scalar(select(_models.c.last_revision).filter_by(name=model)) or 0)

    def commit(self, model: str, before: RefreshState, after: RefreshState) -> None:
        """Moves a `model` from the state `before` to the state `after`, and tells the replicas.

        Raises:
            ConflictError: Another refresh came between, as one can if a lost connection let go of the lock.
        """
        with self._database.write("models") as connection:
            if not connection.scalar(select(_models.c.name).filter_by(name=model)):
                return  # it has been pruned meanwhile, or its domain deleted
            if _has_moved(connection, model, before, after):
                raise ConflictError(f"Another refresh of {model} came first.")
            connection.execute(delete(_refreshes).filter_by(model=model))
            connection.execute(insert(_refreshes).values(model=model, state=asdict(after)))
            if after.parts != before.parts:
                connection.execute(update(_models).filter_by(name=model).values(last_revision=after.revision))
                announce(connection, "models")

    def note_damage(self, model: str, revision: int) -> None:
        """Marks that `revision` of a `model` as damaged, so that the next refresh replaces it.

        It does nothing if the database takes no writes.
        """
        with suppress(UnavailableError), self._database.write("models") as connection:
            if (state := _states(connection).get(model)) and state.revision == revision:
                damaged = asdict(replace(state, damaged=True))
                connection.execute(update(_refreshes).filter_by(model=model).values(state=damaged))

    def note_failure(self, model: str, before: RefreshState, error: str) -> None:
        """Records the `error` of a refresh that left a `model` in the state `before`, if the database can."""
        with suppress(ConflictError, UnavailableError):
            self.commit(model, before, replace(before, attempted=times.now(), error=error))

    def has_leftovers(self, in_use: Collection[str]) -> bool:
        """Returns whether `clear` would do anything for these models. It needs no lock."""
        return bool(self._retired(in_use) or self._unused())

    def clear(self, in_use: Collection[str]) -> None:
        """Removes old revisions, and all that is kept for models that are not `in_use`.

        Raises:
            UnavailableError: A folder could not be removed. The next call tries it again.
        """
        if retired := self._retired(in_use):
            with self._database.write("models") as connection:
                connection.execute(delete(_refreshes).where(_refreshes.c.model.in_(retired)))
                announce(connection, "models")
        removed, failure = [], None
        for name in self._unused():
            try:
                self._files.remove(name)
                removed.append(name)
            except UnavailableError as error:
                failure = error
        if removed:
            with self._database.write("models") as connection:
                connection.execute(delete(_folders).where(_folders.c.name.in_(removed)))
        if failure:
            raise UnavailableError(f"The files of an old revision are still there. {failure}")

    def _retired(self, in_use: Collection[str]) -> list[str]:
        return [name for (name,) in self._database.fetch("SELECT model FROM refreshes") if name not in in_use]

    def _unused(self) -> list[str]:
        with self._database.read() as connection:
            used = set().union(*(state.folders for state in _states(connection).values()))
            return [name for name in connection.scalars(select(_folders.c.name)) if name not in used]


def _states(connection: Connection) -> dict[str, RefreshState]:
    return {model: read_state(state) for model, state in connection.execute(select(_refreshes))}


def _has_moved(connection: Connection, model: str, before: RefreshState, after: RefreshState) -> bool:
    state, recorded = _states(connection).get(model), set(connection.scalars(select(_folders.c.name)))
    return (state and state.attempted) != before.attempted or not after.folders <= recorded
