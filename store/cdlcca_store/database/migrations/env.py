"""Alembic's entry point. It runs inside the locked transaction that `migrate.py` opens."""

from alembic import context

from cdlcca_store.database.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
