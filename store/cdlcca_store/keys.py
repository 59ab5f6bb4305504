"""The keys that guard HTTP. They are never off: one that is not set is made once, and kept."""

import secrets
from dataclasses import dataclass, field

from pydantic import SecretStr
from sqlalchemy import insert, select

from cdlcca_store.database import Database, schema
from cdlcca_store.settings import Settings


@dataclass(frozen=True)
class Keys:
    """Each role can have several, so that a key can be replaced with no gap."""

    api: tuple[str, ...] = field(repr=False)
    admin: tuple[str, ...] = field(repr=False)
    cache: str = field(repr=False)
    """Signs what goes to Redis, so that Redis learns no user ids and can forge no entry."""


def load_keys(database: Database, settings: Settings) -> Keys:
    return Keys(
        api=_listed(settings.api_key) or (_kept(database, "api"),),
        admin=_listed(settings.admin_key) or (_kept(database, "admin"),),
        cache=_kept(database, "cache"),
    )


def _listed(setting: SecretStr | None) -> tuple[str, ...]:
    keys = setting.get_secret_value().split(",") if setting else []
    return tuple(key.strip() for key in keys if key.strip())


def _kept(database: Database, role: str) -> str:
    with database.write("keys") as connection:
        secret: str | None = connection.scalar(select(schema.keys.c.secret).where(schema.keys.c.role == role))
        if secret is None:
            secret = f"{role}-{secrets.token_urlsafe(24)}"
            connection.execute(insert(schema.keys).values(role=role, secret=secret))
        return secret
