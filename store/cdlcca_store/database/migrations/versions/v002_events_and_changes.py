"""Events, the change feed, items' attributes and experiments."""

import hashlib
import time

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_UNDATED = -(2**63)
_ROWS_PER_STEP = 2000


def upgrade() -> None:
    """Turns schema 1 into schema 2, and keeps all the data."""
    _extend_domains()
    _extend_items()
    _move_deletions()
    _extend_ratings()
    _add_unfinished_work()
    _add_change_feed()
    _add_experiments()
    _add_refreshes()


def _extend_domains() -> None:
    op.add_column("domains", sa.Column("events", sa.JSON))
    op.add_column("domains", sa.Column("keep_days", sa.Double))
    for column in (_number("aged"), _flag("counts"), _flag("counts_given"), _number("rescaled")):
        op.add_column("domains", column)


def _extend_items() -> None:
    op.add_column("items", sa.Column("description", sa.Text))
    op.add_column("items", sa.Column("attributes", sa.JSON))
    for column in (_number("text_revision"), _flag("removed"), _flag("posted")):
        op.add_column("items", column)
    op.execute("UPDATE items SET text_revision = listed WHERE listed > 0")
    _partial_index("items_by_revision", "items", ["domain_id", "listed"], "listed > 0")
    _partial_index("items_by_text_revision", "items", ["domain_id", "text_revision"], "text_revision > 0")
    _partial_index("items_removed", "items", ["domain_id", "code"], "removed")
    _partial_index("items_posted", "items", ["domain_id", "code"], "posted AND listed = 0")


def _move_deletions() -> None:
    """Deleted ratings leave their users' rows, for a table that holds no user's id and needs no item."""
    deleted = op.create_table(
        "deleted_ratings",
        sa.Column("digest", _Id, primary_key=True),
        sa.Column("domain_id", sa.Integer, _domain(), primary_key=True),
        sa.Column("item", _Id, primary_key=True),
        sa.Column("event", sa.Integer, primary_key=True),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("arrived", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    connection, now = op.get_bind(), time.time_ns() // 1000
    name_of = sa.text("SELECT name FROM items WHERE domain_id = :domain AND code = :code")
    packed = (
        "SELECT user_id, domain_id, deleted_codes, deleted_times FROM ratings WHERE length(deleted_codes) > 0"
    )
    for user, domain, codes, times in connection.execute(sa.text(packed)).all():
        whose = {"digest": hashlib.sha256(user.encode()).hexdigest(), "domain_id": domain, "event": -1}
        names = [
            connection.scalar(name_of, {"domain": domain, "code": code})
            for code in np.frombuffer(codes, "<i4").tolist()
        ]
        pairs = zip(names, np.frombuffer(times, "<i8").tolist(), strict=True)
        op.bulk_insert(
            deleted,
            [{**whose, "item": name, "time": until, "arrived": min(until, now)} for name, until in pairs],
        )
    op.drop_column("ratings", "deleted_codes")
    op.drop_column("ratings", "deleted_times")
    op.add_column("deleted_users", sa.Column("merged_into", _Id))
    _partial_index("deleted_users_by_account", "deleted_users", ["merged_into"], "merged_into IS NOT NULL")
    op.add_column("deleted_users", _number("arrived"))
    op.execute(f"UPDATE deleted_users SET arrived = CASE WHEN time < {now} THEN time ELSE {now} END")


def _add_unfinished_work() -> None:
    op.add_column("domains", sa.Column("replacing_since", sa.BigInteger))
    op.add_column("domains", _number("replacing_lead"))
    op.create_table(
        "staged_steps",
        sa.Column("domain_id", sa.Integer, _domain(), primary_key=True),
        sa.Column("step", sa.Integer, primary_key=True),
        sa.Column("users", sa.Text, nullable=False),
        sa.Column("entries", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE staged_steps ALTER COLUMN entries SET STORAGE EXTERNAL")
    op.create_table(
        "suspect_items",
        sa.Column("domain_id", sa.Integer, _domain(), primary_key=True),
        sa.Column("code", sa.Integer, primary_key=True),
        sqlite_with_rowid=False,
    )


def _extend_ratings() -> None:
    op.add_column("ratings", sa.Column("latest", sa.BigInteger))
    for name in ("item_events", "item_arrivals"):
        op.add_column("ratings", sa.Column(name, sa.LargeBinary))
        if op.get_bind().dialect.name == "postgresql":
            op.execute(f"ALTER TABLE ratings ALTER COLUMN {name} SET STORAGE EXTERNAL")
    _fill_latest()
    _partial_index("dated_ratings", "ratings", ["domain_id", "user_id", "latest"], "latest IS NOT NULL")


def _fill_latest() -> None:
    connection, last = op.get_bind(), {"user": "", "domain": 0}
    page = sa.text(
        "SELECT user_id, domain_id, item_times FROM ratings WHERE (user_id, domain_id) > (:user, :domain) "
        f"ORDER BY user_id, domain_id LIMIT {_ROWS_PER_STEP}"
    )
    fill = sa.text("UPDATE ratings SET latest = :latest WHERE user_id = :user AND domain_id = :domain")
    while rows := connection.execute(page, last).all():
        dated = [
            {"user": user, "domain": domain, "latest": latest}
            for user, domain, times in rows
            if (latest := int(np.frombuffer(times, "<i8").max(initial=_UNDATED))) > _UNDATED
        ]
        if dated:
            connection.execute(fill, dated)
        last = {"user": rows[-1].user_id, "domain": rows[-1].domain_id}


def _add_change_feed() -> None:
    counters = op.create_table(
        "change_counters",
        sa.Column("user_group", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("writes", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(counters, [{"user_group": group, "writes": 0} for group in range(64)])
    for table in ("ratings", "deleted_users"):
        op.add_column(table, _number("changed"))
        op.create_index(f"{table}_by_change", table, ["changed"])


def _add_experiments() -> None:
    op.create_table(
        "experiments",
        sa.Column("target_id", sa.Integer, _domain(), primary_key=True),
        sa.Column("control", _Id),
        sa.Column("share", sa.Double, nullable=False),
        sa.Column("salt", sa.Text, nullable=False),
        sa.Column("started", sa.BigInteger, nullable=False),
    )


def _add_refreshes() -> None:
    op.add_column("models", sa.Column("trained", sa.JSON))
    op.add_column("models", _number("last_revision"))
    op.create_table(
        "refreshes",
        sa.Column("model", _Id, sa.ForeignKey("models.name", ondelete="CASCADE"), primary_key=True),
        sa.Column("state", sa.JSON, nullable=False),
    )
    op.create_table("refresh_folders", sa.Column("name", _Id, primary_key=True))


def _number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _domain() -> sa.ForeignKey:
    return sa.ForeignKey("domains.id", ondelete="CASCADE")


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
