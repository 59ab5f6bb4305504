"""Brings a database to the schema that this code knows."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, exc, insert, inspect

from cdlcca_store.database import schema
from cdlcca_store.database.base import NOT_PERMITTED, Database, first_line
from cdlcca_store.errors import ConflictError

_NO_SCHEMA = "3F000"  # PostgreSQL's code when the role may use none of the schemas in its search path


def bring_up_to_date(database: Database) -> None:
    """Creates or migrates the tables of `database`.

    Raises:
        ConflictError: If its schema is newer than this code, or another program has a table of the same name.
    """
    with database.read() as connection:
        if _version(connection) == schema.VERSION:
            return
    # Alembic takes no lock of its own, and replicas start together.
    with database.write("schema") as connection:
        version = _version(connection)
        if version > schema.VERSION:
            raise ConflictError(
                f"The database has schema version {version}, and this cdlcca knows only up to "
                f"{schema.VERSION}: upgrade cdlcca."
            )
        if not version and (
            taken := set(inspect(connection).get_table_names()) & set(schema.metadata.tables)
        ):
            raise ConflictError(
                f"The database already has another program's table named {min(taken)}: "
                "give cdlcca a database of its own."
            )
        if not version and connection.dialect.name == "sqlite":
            _create(connection)
        elif version < schema.VERSION:
            upgrade(connection)


def _create(connection: Connection) -> None:
    """Makes what the migrations would make, in a tenth of the time. A first import is often a small one."""
    versions = Table(schema.VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
    versions.create(connection)
    schema.metadata.create_all(connection, checkfirst=False)
    connection.execute(insert(versions).values(version_num=str(schema.VERSION)))
    connection.execute(insert(schema.revision).values(domains=0, items=0, models=0))
    counters = [{"user_group": group, "writes": 0} for group in range(schema.USER_GROUPS)]
    connection.execute(insert(schema.change_counters), counters)


def _version(connection: Connection) -> int:
    if not inspect(connection).has_table(schema.VERSION_TABLE):
        return 0
    return int(connection.exec_driver_sql(f"SELECT version_num FROM {schema.VERSION_TABLE}").scalar() or 0)


def upgrade(connection: Connection, version: int = schema.VERSION) -> None:
    """Runs the migrations up to `version`, in the caller's transaction."""
    from alembic import command, config  # slow to import, and seldom needed

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(options, str(version))
    except exc.ProgrammingError as error:
        if getattr(error.orig, "sqlstate", None) not in (NOT_PERMITTED, _NO_SCHEMA):
            raise
        raise ConflictError(
            f"This role may not create or change cdlcca's tables ({first_line(error.orig or error)}). "
            "Make it the database's owner, or run `cdlcca domains list` once as a role that may."
        ) from error
