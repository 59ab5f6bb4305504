"""The tables of a backup, each as an Arrow stream."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from zipfile import ZipFile

import pyarrow as pa
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    NullPool,
    Select,
    Table,
    Text,
    cast,
    create_engine,
    delete,
    select,
    true,
)

from cdlcca_store.database import Database, migrate, schema
from cdlcca_store.database.base import outages_explained, read_in_parts
from cdlcca_store.progress import Progress

RowBatch = tuple[list[str], list[tuple[Any, ...]]]
"""The names of some columns, and rows of them."""

# Each table, parents first, with the schema version that brought it.
_TABLES = {
    schema.domains: 1,
    schema.items: 1,
    schema.ratings: 1,
    schema.deleted_users: 1,
    schema.models: 1,
    schema.change_counters: 2,
    schema.experiments: 2,
    schema.deleted_ratings: 2,
    schema.suspect_items: 2,
}
_ROWS_PER_BATCH = 2000
_ARROW_TYPES = {
    str: pa.string(),
    bytes: pa.large_binary(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
}


def write_tables(connection: Connection, archive: ZipFile, progress: Progress) -> None:
    """Copies every table that a backup holds from `connection` into `archive`."""
    compressed = pa.ipc.IpcWriteOptions(compression="zstd")
    for done, table in enumerate(_TABLES):
        progress(f"Copying {table.name}", done / len(_TABLES))
        query = _query(table)
        layout = pa.schema(
            {each.name: _ARROW_TYPES[each.type.python_type] for each in query.selected_columns}
        )
        with (
            archive.open(_member(table), "w", force_zip64=True) as member,
            pa.ipc.new_stream(member, layout, options=compressed) as stream,
        ):
            for _, rows in _from_database(connection, table):
                stream.write_batch(pa.record_batch(list(zip(*rows, strict=True)), layout))


def has_tables(archive: ZipFile, version: int) -> bool:
    """Returns whether `archive` has every table of that schema `version`."""
    return {_member(table) for table in _tables_of(version)} <= set(archive.namelist())


def is_empty(connection: Connection) -> bool:
    """Returns whether the database holds nothing that a restore would clash with."""
    tables = (table for table in _TABLES if table is not schema.change_counters)
    return not any(connection.scalar(select(true()).select_from(table).limit(1)) for table in tables)


def read_tables(
    database: Database, connection: Connection, archive: ZipFile, version: int, progress: Progress
) -> None:
    """Fills an empty database with the tables of a backup.

    Args:
        database: The database to fill.
        connection: A write transaction on it.
        archive: The open backup.
        version: The backup's schema version. An older one is migrated on the way.
        progress: Called with the current stage and the share of the work that is done.
    """
    connection.execute(delete(schema.change_counters))
    with _brought_up_to_date(archive, version) as batches:
        for done, table in enumerate(_TABLES):
            progress(f"Restoring {table.name}", done / len(_TABLES))
            for names, rows in batches(table):
                database.insert(connection, f"{table.name} ({', '.join(names)})", rows)


@contextmanager
def _brought_up_to_date(archive: ZipFile, version: int) -> Iterator[Callable[[Table], Iterator[RowBatch]]]:
    """An older backup goes through the same migrations as an older database, in a scratch one."""
    if version == schema.VERSION:
        yield partial(_from_archive, archive)
        return
    # With an empty name, SQLite makes a file that no other process sees and that ends with this one.
    engine = create_engine("sqlite:///file:?uri=true", poolclass=NullPool, hide_parameters=True)
    with outages_explained(), engine.connect() as scratch:
        migrate.upgrade(scratch, version)
        for table in _tables_of(version):
            scratch.execute(delete(table))
            for names, rows in _from_archive(archive, table):
                marks = ", ".join("?" * len(names))
                scratch.exec_driver_sql(
                    f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({marks})", rows
                )
        migrate.upgrade(scratch)
        yield partial(_from_database, scratch)


def _from_archive(archive: ZipFile, table: Table) -> Iterator[RowBatch]:
    with archive.open(_member(table)) as member:
        for batch in pa.ipc.open_stream(member):
            names = ['"' + name.replace('"', '""') + '"' for name in batch.schema.names]
            yield names, list(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _from_database(connection: Connection, table: Table) -> Iterator[RowBatch]:
    for rows in read_in_parts(connection, _query(table), _ROWS_PER_BATCH):
        yield table.c.keys(), [tuple(row) for row in rows]


def _query(table: Table) -> Select[Any]:
    columns = [cast(each, Text).label(each.name) if isinstance(each.type, JSON) else each for each in table.c]
    return select(*columns).where(_not_deleted(table))


def _not_deleted(table: Table) -> ColumnElement[bool]:
    """A deleted domain has no name, and its rows stay a while if the deletion was interrupted."""
    named = schema.domains.c.name.is_not(None)
    for key in table.foreign_keys:
        if key.references(schema.domains):
            return key.parent.in_(select(schema.domains.c.id).where(named))
    return named if table is schema.domains else true()


def _tables_of(version: int) -> list[Table]:
    return [table for table, since in _TABLES.items() if since <= version]


def _member(table: Table) -> str:
    return f"{table.name}.arrows"
