"""The two databases behind one interface, and the schema that they share."""

from pathlib import Path

from cdlcca_store.database.base import Database, Moment
from cdlcca_store.database.migrate import bring_up_to_date
from cdlcca_store.database.sqlite import Sqlite
from cdlcca_store.settings import Settings

__all__ = ["Database", "Moment", "open_database"]


def open_database(settings: Settings) -> Database:
    """Returns the database that `settings` names, after migrating it to the current schema."""
    database = _connect(settings)
    try:
        bring_up_to_date(database)
    except BaseException:
        database.close()
        raise
    return database


def _connect(settings: Settings) -> Database:
    url = settings.database_url
    if url is None:
        return Sqlite(settings.private_home() / "cdlcca.db")
    if url.startswith("sqlite:///"):
        return Sqlite(Path(url.removeprefix("sqlite:///")).absolute())

    from cdlcca_store.database.postgres import Postgres  # the driver is slow to import

    return Postgres(url)
