"""One file that holds a deployment's ratings, items, deletions and models, whichever database it is on.

It is a zip archive of a manifest, an Arrow stream a table, and the models' files. Keys and jobs stay out.
"""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import Connection, func, select, text, update

from cdlcca_store.backup.tables import Progress, has_tables, is_empty, read_tables, write_tables
from cdlcca_store.database import schema
from cdlcca_store.domains import IMPORT_LOCK
from cdlcca_store.errors import ConflictError, InvalidError
from cdlcca_store.files.writing import replacing
from cdlcca_store.model_files import WHERE_MODELS_ARE
from cdlcca_store.registry import FILES_LOCK, check_model_name
from cdlcca_store.revision import announce
from cdlcca_store.store import Store

_MANIFEST = "cdlcca-backup.json"


def back_up(store: Store, path: Path, progress: Progress) -> None:
    """Sees one moment, beside a running service. It waits for an import, which is whole only at its end."""
    if not store.domains.all():
        raise ConflictError(
            "The database is empty, so nothing was written. Check CDLCCA_HOME and CDLCCA_DATABASE_URL."
        )
    if path.is_file() and path.stat().st_size and not _is_backup(path):
        raise ConflictError(f"{path} is not a backup, so it was left as it is. Name another file.")
    database = store.database
    with (
        database.hold(IMPORT_LOCK, shared=True, on_wait=partial(progress, "Waiting for an import", 0)),
        database.hold(FILES_LOCK, shared=True),
        database.read() as connection,
        replacing(path) as file,
        ZipFile(file, "w") as archive,
    ):
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            os.fchmod(file.fileno(), 0o600)  # as private as the home
        write_tables(connection, archive, progress)
        missing = []
        for name, active in connection.execute(select(*schema.models.c["name", "active"])).all():
            folder = store.registry.folder(name)
            for part in (parts := sorted(folder.glob("*"))):
                archive.write(part, f"models/{name}/{part.name}")
            missing += [folder] if active and not parts else []
        manifest = {"schema": schema.VERSION, "last_domain_id": _last_domain_id(connection)}
        archive.writestr(_MANIFEST, json.dumps(manifest))
    if missing:  # only now, because the ratings are worth saving even so
        raise ConflictError(
            f"{path} has the ratings but not all the active models: there is nothing in {missing[0]}. "
            + WHERE_MODELS_ARE
        )


def restore(store: Store, path: Path, progress: Progress) -> None:
    """Fills an empty database in one transaction, so a restore that is interrupted can be run again."""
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
