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
    text,
)

VERSION = 2
VERSION_TABLE = "schema_version"
USER_GROUPS = 64  # users share locks, because PostgreSQL has room for only so many

metadata = MetaData()

# Compared byte by byte on both databases, so both sort ids as Python does.
_Id = Text().with_variant(Text(collation="C"), "postgresql")


def _partial_index(name: str, *columns: str, where: str) -> Index:
    """SQLite uses one only for a query that repeats its condition word for word.

    The migrations give PostgreSQL the same condition. To name it here would import that dialect for everyone.
    """
    return Index(name, *columns, sqlite_where=text(where))


domains = Table(
    "domains",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", _Id, unique=True),  # null while a deleted domain's rows are being cleared
    Column("low", Double),
    Column("high", Double),
    Column("events", JSON),  # pairs of name and weight in order of code; the weight is null once it is gone
    Column("keep_days", Double),
    Column("aged", BigInteger, nullable=False, server_default="0"),  # when old events were last removed
    Column("counts", Boolean, nullable=False, server_default=false()),
    Column("counts_given", Boolean, nullable=False, server_default=false()),  # or else it is detected
    Column("rescaled", BigInteger, nullable=False, server_default="0"),
    Column("replacing_since", BigInteger),  # null unless a replacing import's staged steps must be stored
    Column("replacing_lead", BigInteger, nullable=False, server_default="0"),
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
    Column("description", Text),
    Column("attributes", JSON),
    Column("text_revision", BigInteger, nullable=False, server_default="0"),  # when its text last changed
    Column("removed", Boolean, nullable=False, server_default=false()),
    Column("posted", Boolean, nullable=False, server_default=false()),  # a request's rating made it
    Index("items_by_name", "domain_id", "name", unique=True),
    _partial_index("items_by_revision", "domain_id", "listed", where="listed > 0"),
    _partial_index("items_by_text_revision", "domain_id", "text_revision", where="text_revision > 0"),
    _partial_index("items_removed", "domain_id", "code", where="removed"),
    _partial_index("items_posted", "domain_id", "code", where="posted AND listed = 0"),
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
    Column("latest", BigInteger),  # null if no rating is dated
    Column("item_events", LargeBinary),  # null if there is no event
    Column("item_arrivals", LargeBinary),  # null if no arrival is on record
    Column("changed", BigInteger, nullable=False, server_default="0"),  # its place in the change feed
    Index("ratings_by_domain", "domain_id", "user_id", "size"),
    Index("ratings_by_change", "changed"),
    # In order of time, this index would take a large import's rows at random places, and halve its speed.
    _partial_index("dated_ratings", "domain_id", "user_id", "latest", where="latest IS NOT NULL"),
)

deleted_users = Table(
    "deleted_users",
    metadata,
    Column("digest", _Id, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("arrived", BigInteger, nullable=False, server_default="0"),
    Column("changed", BigInteger, nullable=False, server_default="0"),
    Column("merged_into", _Id),  # the account that a visitor's late rows belong to
    Index("deleted_users_by_change", "changed"),
    _partial_index("deleted_users_by_account", "merged_into", where="merged_into IS NOT NULL"),
)

# A deletion covers rows up to its `time`, and was made when it `arrived`. Its item need not exist.
deleted_ratings = Table(
    "deleted_ratings",
    metadata,
    Column("digest", _Id, primary_key=True),
    Column("domain_id", Integer, ForeignKey("domains.id", ondelete="CASCADE"), primary_key=True),
    Column("item", _Id, primary_key=True),
    Column("event", Integer, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("arrived", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Items that a deleted user had, until it is known whether anyone else has them.
suspect_items = Table(
    "suspect_items",
    metadata,
    Column("domain_id", Integer, ForeignKey("domains.id", ondelete="CASCADE"), primary_key=True),
    Column("code", Integer, primary_key=True),
    sqlite_with_rowid=False,
)

staged_steps = Table(
    "staged_steps",
    metadata,
    Column("domain_id", Integer, ForeignKey("domains.id", ondelete="CASCADE"), primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("users", Text, nullable=False),
    Column("entries", LargeBinary, nullable=False),
)

# Writes to one group of users commit one after another, so their count orders the group's changes.
change_counters = Table(
    "change_counters",
    metadata,
    Column("user_group", Integer, primary_key=True, autoincrement=False),
    Column("writes", BigInteger, nullable=False),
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
    Column("trained", JSON(none_as_null=True)),  # its `RefreshState` then; null if it cannot be refreshed
    Column("last_revision", BigInteger, nullable=False, server_default="0"),
)

# Backups hold neither of these two tables, nor the folders that they name.
refreshes = Table(
    "refreshes",
    metadata,
    Column("model", _Id, ForeignKey("models.name", ondelete="CASCADE"), primary_key=True),
    Column("state", JSON, nullable=False),
)
refresh_folders = Table("refresh_folders", metadata, Column("name", _Id, primary_key=True))

# Names whose files may exist with no model, because they are being written or removed.
model_drafts = Table("model_drafts", metadata, Column("name", _Id, primary_key=True))

experiments = Table(
    "experiments",
    metadata,
    Column("target_id", Integer, ForeignKey("domains.id", ondelete="CASCADE"), primary_key=True),
    Column("control", _Id),  # a model's name, or null for the popular list
    Column("share", Double, nullable=False),
    Column("salt", Text, nullable=False),
    Column("started", BigInteger, nullable=False),
)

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
