"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_PACKED = ("item_codes", "item_values", "item_times", "deleted_codes", "deleted_times")


def upgrade() -> None:
    """Creates the tables of schema 1."""
    op.create_table(
        "domains",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", _Id, unique=True),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "items",
        sa.Column("domain_id", sa.Integer, _domain(), primary_key=True),
        sa.Column("code", sa.Integer, primary_key=True),
        sa.Column("name", _Id, nullable=False),
        sa.Column("listed", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("title", sa.Text),
        sa.Column("categories", sa.JSON),
        sa.Column("hidden", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Index("items_by_name", "domain_id", "name", unique=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ratings",
        sa.Column("user_id", _Id, primary_key=True),
        sa.Column("domain_id", sa.Integer, _domain(), primary_key=True),
        sa.Column("token", sa.BigInteger, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in _PACKED),
        sa.Index("ratings_by_domain", "domain_id", "user_id", "size"),
    )
    if op.get_bind().dialect.name == "postgresql":
        for name in _PACKED:  # compressing the arrays costs more time than it saves
            op.execute(f"ALTER TABLE ratings ALTER COLUMN {name} SET STORAGE EXTERNAL")
    op.create_table(
        "deleted_users",
        sa.Column("digest", _Id, primary_key=True),
        sa.Column("time", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("name", _Id, primary_key=True),
        sa.Column("target_id", sa.Integer, _domain(), nullable=False),
        sa.Column("sources", sa.JSON, nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("pinned", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("activation", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("damage", sa.Text),
    )
    op.create_table("model_drafts", sa.Column("name", _Id, primary_key=True))
    op.create_table(
        "jobs",
        sa.Column("id", _Id, primary_key=True),
        sa.Column("work", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("models", sa.JSON, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("updated", sa.BigInteger, nullable=False),
        sa.Index("jobs_by_state", "state", "created"),
    )
    op.create_table(
        "api_keys",
        sa.Column("role", sa.Text, primary_key=True),
        sa.Column("secret", sa.Text, nullable=False),
    )
    op.create_table(
        "revision",
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("domains", "items", "models")),
    )
    op.execute("INSERT INTO revision VALUES (0, 0, 0)")


def _domain() -> sa.ForeignKey:
    return sa.ForeignKey("domains.id", ondelete="CASCADE")
