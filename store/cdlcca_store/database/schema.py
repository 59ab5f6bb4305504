"""The tables, the same on both databases. A change here needs a migration and a new `VERSION`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

VERSION = 1
VERSION_TABLE = "schema_version"

metadata = MetaData()

# Compared byte by byte on both databases, so both sort ids as Python does.
_Id = Text().with_variant(Text(collation="C"), "postgresql")

domains = Table(
    "domains",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", _Id, unique=True),  # null while a deleted domain's rows are being cleared
    Column("low", Double),
    Column("high", Double),
    sqlite_autoincrement=True,  # an id is never reused
)

items = Table(
    "items",
    metadata,
    Column("domain_id", Integer, ForeignKey("domains.id", ondelete="CASCADE"), primary_key=True),
    Column("code", Integer, primary_key=True),
    Column("name", _Id, nullable=False),
    Column("listed", BigInteger, nullable=False, server_default="0"),  # the revision that last described it
    Column("title", Text),
    Column("categories", JSON),
    Column("hidden", Boolean, nullable=False, server_default=false()),
    Index("items_by_name", "domain_id", "name", unique=True),
    sqlite_with_rowid=False,
)

# One row holds all that a user has in a domain, as little-endian arrays sorted by item code.
ratings = Table(
    "ratings",
    metadata,
    Column("user_id", _Id, primary_key=True),
    Column("domain_id", Integer, ForeignKey("domains.id", ondelete="CASCADE"), primary_key=True),
    Column("token", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("item_codes", LargeBinary, nullable=False),
    Column("item_values", LargeBinary, nullable=False),
    Column("item_times", LargeBinary, nullable=False),
    Column("deleted_codes", LargeBinary, nullable=False),
    Column("deleted_times", LargeBinary, nullable=False),
    Index("ratings_by_domain", "domain_id", "user_id", "size"),
)

deleted_users = Table(
    "deleted_users",
    metadata,
    Column("digest", _Id, primary_key=True),
    Column("time", BigInteger, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("name", _Id, primary_key=True),
    Column("target_id", Integer, ForeignKey("domains.id", ondelete="CASCADE"), nullable=False),
    Column("sources", JSON, nullable=False),
    Column("metrics", JSON, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("active", Boolean, nullable=False, server_default=false()),
    Column("pinned", Boolean, nullable=False, server_default=false()),
    Column("activation", BigInteger, nullable=False, server_default="0"),
    Column("damage", Text),
)

# Names whose files may exist with no model, because they are being written or removed.
model_drafts = Table("model_drafts", metadata, Column("name", _Id, primary_key=True))

jobs = Table(
    "jobs",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("work", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("progress", Double, nullable=False),
    Column("error", Text),
    Column("models", JSON, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("updated", BigInteger, nullable=False),
    Index("jobs_by_state", "state", "created"),
)

keys = Table(
    "api_keys",
    metadata,
    Column("role", Text, primary_key=True),
    Column("secret", Text, nullable=False),
)

revision = Table(
    "revision",
    metadata,
    Column("domains", BigInteger, nullable=False),
    Column("items", BigInteger, nullable=False),
    Column("models", BigInteger, nullable=False),
)
