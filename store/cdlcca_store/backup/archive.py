"""One file that holds a deployment's ratings, items, deletions and models, whichever database it is on.

It is a zip archive of a manifest, an Arrow stream a table, and the models' files. Keys and jobs stay out.
"""

import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import Connection, func, select, text, update

from cdlcca_store.backup.tables import has_tables, is_empty, read_tables, write_tables
from cdlcca_store.database import schema
from cdlcca_store.domains import IMPORT_LOCK
from cdlcca_store.errors import ConflictError, InvalidError
from cdlcca_store.files.writing import replacing
from cdlcca_store.model_files import WHERE_MODELS_ARE
from cdlcca_store.progress import Progress
from cdlcca_store.recovery import whole_domains
from cdlcca_store.registry import FILES_LOCK, check_model_name
from cdlcca_store.revision import announce
from cdlcca_store.store import Store

_MANIFEST = "cdlcca-backup.json"


def back_up(
    store: Store, path: Path, progress: Progress, find_damage: Callable[[Path], str | None] = lambda _: None
) -> list[str]:
    """Writes the store as of one moment to a file. It is safe beside a running service.

    It waits for any import, since a domain is whole only when its import has ended.

    Args:
        store: What to back up.
        path: The file. An earlier backup there is replaced only by one that has every active model.
        progress: Called with the current stage and the share of the work that is done.
        find_damage: Says why the model in a folder cannot be loaded, or returns None.

    Returns:
        The models, none of them active, whose files were left out as missing or damaged.

    Raises:
        ConflictError: If an active model is missing or damaged, once all the rest has been written.
    """
    if not store.domains.all():
        raise ConflictError(
            "The database is empty, so nothing was written. Check CDLCCA_HOME and CDLCCA_DATABASE_URL."
        )
    _check_replaceable(path)
    with (
        whole_domains(store.database, partial(progress, "Waiting for an import", 0)),
        store.database.hold(FILES_LOCK, shared=True),
        store.database.read() as connection,
    ):
        progress("Checking the models", 0)
        is_active = {row.name: row.active for row in connection.execute(select(schema.models))}
        folders = {name: store.registry.folder(name) for name in is_active}
        faults = {name: fault for name in folders if (fault := _fault(folders[name], find_damage))}
        lost = [name for name in faults if is_active[name]]
        out = (
            path.with_name(f"{path.name}.incomplete")
            if lost and path.is_file() and _is_backup(path)
            else path
        )
        _check_replaceable(out)
        _write(connection, {name: folders[name] for name in folders.keys() - faults}, out, progress)
    if lost:  # only now, because the ratings are worth saving even so
        spared = f" {path} was left as it is." if out != path else ""
        raise ConflictError(
            f"{out} has the ratings but not the active model {lost[0]}. {faults[lost[0]]}{spared}"
        )
    return list(faults)


def restore(store: Store, path: Path, progress: Progress) -> None:
    """Fills the empty `store` from the backup at `path`, and reports to `progress` as it goes.

    It is one transaction, so a restore that is interrupted can be run again.
    """
    database = store.database
    progress("Checking the backup", 0)
    with (
        _opened(path) as (archive, manifest),
        database.hold(IMPORT_LOCK),
        database.hold(FILES_LOCK),
        database.write("domains", "models") as connection,
    ):
        if not is_empty(connection):
            raise ConflictError(
                "The database is not empty: point CDLCCA_HOME or CDLCCA_DATABASE_URL at a new one to restore."
            )
        read_tables(database, connection, archive, manifest["schema"], progress)
        for name in connection.scalars(select(schema.models.c.name)).all():
            store.registry.files.add(check_model_name(name), partial(_unpack_model, archive, name))
        _skip_domain_ids(connection, max(manifest["last_domain_id"], _last_domain_id(connection)))
        stamped = connection.scalar(select(func.max(schema.items.c.listed))) or 0
        connection.execute(update(schema.revision).values(items=schema.revision.c["items"] + stamped))
        announce(connection, "domains", "items", "models")


def _write(connection: Connection, models: dict[str, Path], path: Path, progress: Progress) -> None:
    with replacing(path) as file, ZipFile(file, "w") as archive:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            os.fchmod(file.fileno(), 0o600)  # as private as the home
        write_tables(connection, archive, progress)
        for name, folder in sorted(models.items()):
            for part in sorted(folder.glob("*")):
                archive.write(part, f"models/{name}/{part.name}")
        manifest = {"schema": schema.VERSION, "last_domain_id": _last_domain_id(connection)}
        archive.writestr(_MANIFEST, json.dumps(manifest))


def _fault(folder: Path, find_damage: Callable[[Path], str | None]) -> str | None:
    if not any(folder.glob("*")):
        return f"There is nothing in {folder}. {WHERE_MODELS_ARE}"
    damage = find_damage(folder)
    return damage and f"{damage} Activate another model or retrain, and back up again."


def _check_replaceable(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not _is_backup(path):
        raise ConflictError(f"{path} is not a backup, so it was left as it is. Name another file.")


def _is_backup(path: Path) -> bool:
    with suppress(BadZipFile), ZipFile(path) as archive:
        return _MANIFEST in archive.namelist()
    return False


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            manifest = json.loads(archive.read(_MANIFEST))
            if archive.testzip() or not has_tables(archive, manifest["schema"]):
                raise BadZipFile
        except (BadZipFile, KeyError, ValueError, EOFError, NotImplementedError, RuntimeError, OSError):
            raise InvalidError(f"{path} is not a whole, undamaged file from cdlcca backup.") from None
        if manifest["schema"] > schema.VERSION:
            raise ConflictError("The backup was written by a newer release of cdlcca: upgrade this one.")
        yield archive, manifest


def _unpack_model(archive: ZipFile, name: str, folder: Path) -> None:
    for member in map(PurePosixPath, archive.namelist()):
        if member.parent.parts == ("models", name):
            with archive.open(str(member)) as packed, (folder / member.name).open("xb") as file:
                shutil.copyfileobj(packed, file)


def _last_domain_id(connection: Connection) -> int:
    """Deleted domains' ids count too: a model may still name one, and must not take a new domain for it."""
    on_sqlite = connection.dialect.name == "sqlite"
    query = (
        "seq FROM sqlite_sequence WHERE name = 'domains'" if on_sqlite else "last_value FROM domains_id_seq"
    )
    return connection.scalar(text(f"SELECT {query}")) or 0


def _skip_domain_ids(connection: Connection, last: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = 'domains'"))
        connection.execute(text("INSERT INTO sqlite_sequence VALUES ('domains', :last)"), {"last": last})
    else:
        connection.execute(text("SELECT setval('domains_id_seq', :last)"), {"last": last})
